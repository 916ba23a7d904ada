"""Reads a corpus as documents, a little at a time, whatever its format and compression."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from prespec.errors import BadInput, unknown
from prespec.lab.data import corpus
from prespec.lab.data.corpus import Source
from prespec.lab.data.recipe import PoolRecipe

FEWEST_FILES_TO_SPLIT_BY = 20
CHUNK_CHARS = 1 << 20
LICENCE_HEADER_CHARS = 50_000
GUTENBERG_START = re.compile(
    r"^(\*{3} ?START OF TH(E|IS) PROJECT GUTENBERG[^*]*\*{3}|\*END\*.?THE SMALL PRINT).*\n"
    r"(\s*(Produced|E-?text prepared|Transcribed) (by|from).*\n(.+\n)*)?",  # the volunteers' credit
    re.M,
)
GUTENBERG_END = re.compile(r"^(\*{3} ?END|End) (OF|of) (?i:(the |this )?Project Gutenberg)", re.M)

DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


@dataclass(frozen=True)
class Document:
    stage: str
    chunks: Iterable[str]  # its text, in pieces that end between words
    sectioned: bool = False  # whether it is cut into shorter documents


def documents(recipe: PoolRecipe, root: Path, dropped: Counter[str]) -> Iterator[Document]:
    """Every document in reading order. What is left out is counted in `dropped`."""
    if recipe.corpus.startswith(corpus.HUB_PREFIX):
        sectioned = recipe.document == "section"
        return (Document(corpus.ONE_STAGE, [text], sectioned) for text in _hub_texts(recipe, root))
    return _from_files(corpus.sources(recipe, root), recipe, dropped)


def _from_files(
    sources: list[Source], recipe: PoolRecipe, dropped: Counter[str]
) -> Iterator[Document]:
    unit = recipe.document or ("file" if len(sources) >= FEWEST_FILES_TO_SPLIT_BY else "section")
    for source in sources:
        name = Path(source.name.lower())
        suffix = Path(name.stem).suffix if name.suffix in DECOMPRESSORS else name.suffix
        if suffix in TABLES:
            for text in TABLES[suffix](source, recipe.column):
                yield Document(source.stage, [text], recipe.document == "section")
        elif unit == "line":
            with _open(source) as file:
                yield from (Document(source.stage, [_plain(line, source)]) for line in file)
        else:
            yield Document(source.stage, _book(_chunks(source), dropped), unit == "section")


@contextmanager
def _open(source: Source) -> Iterator[IO[str]]:
    encoding = "utf-8-sig" if source.encoding == "utf-8" else source.encoding
    opener = DECOMPRESSORS.get(source.path.suffix.lower(), partial(open, mode="rb"))
    try:
        with io.TextIOWrapper(opener(source.path), encoding) as file:
            yield file
    except UnicodeError as error:
        raise _not_text(source, str(error).partition(" in position")[0]) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise BadInput(f"{source.path} cannot be read: {error}. Replace or remove it.") from None


def _not_text(source: Source, evidence: str) -> BadInput:
    return BadInput(
        f"{source.path} is not {source.encoding} text ({evidence}). Set `encoding` in the pool's "
        "recipe, such as `encoding: cp1252` or `encoding: utf-16`. If it is no text at all, "
        "name the corpus by a glob that leaves it out."
    )


def _plain(text: str, source: Source) -> str:
    if "\0" in text:
        raise _not_text(source, "it holds NUL bytes")
    return text


def _chunks(source: Source) -> Iterator[str]:
    with _open(source) as file:
        while chunk := file.read(CHUNK_CHARS):
            chunk += file.readline(CHUNK_CHARS // 16)
            yield _plain(chunk, source)


def _book(chunks: Iterator[str], dropped: Counter[str]) -> Iterator[str]:
    """A text file, without Project Gutenberg's licence header and footer if it has them."""
    first = next(chunks, "")
    start = GUTENBERG_START.search(first, 0, LICENCE_HEADER_CHARS) if "*" in first else None
    if start is None:
        yield from chain([first], chunks)
        return
    dropped["licence_characters"] += start.end()
    for chunk in chain([first[start.end() :]], chunks):
        if end := GUTENBERG_END.search(chunk):
            dropped["licence_characters"] += len(chunk) - end.start() + sum(map(len, chunks))
            yield chunk[: end.start()]
            return
        yield chunk


def _column(wanted: str, names: Iterable[str], where: object) -> str:
    """The name that a table gives the wanted column, which may differ in case and spaces."""
    names = list(names)
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.casefold():
            return name
    raise BadInput(
        f"{where}: {unknown('column', wanted, names)} Set `column` in the pool's recipe."
    )


def _as_text(value: object, where: object, column: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise BadInput(
        f"{where}: expected text in {column!r}, found {type(value).__name__}. "
        "Set `column` in the pool's recipe to the one that holds the text."
    )


def _json_lines(source: Source, column: str) -> Iterator[str]:
    with _open(source) as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            where = f"{source.path}, line {number}"
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise BadInput(
                    f"{where}: expected one JSON object a line (JSON Lines), such as "
                    f'{{"{column}": "..."}}; found {line.strip()[:40]!r}.'
                )
            value = row[column if column in row else _column(column, row, where)]
            # JSON can spell half of a surrogate pair, which is no character.
            yield _as_text(value, where, column).encode(errors="replace").decode()


def _delimited(source: Source, column: str) -> Iterator[str]:
    """The header is the first row that names the column; it also shows the delimiter."""
    csv.field_size_limit(2**31 - 1)
    with _open(source) as file:
        above, header, delimiter = _header(file, column, source)
        place = header.index(_column(column, header, source.path))
        rows = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            for row in rows:
                if "".join(row[len(header) :]).strip():
                    raise csv.Error(f"expected {len(header)} cells, found {len(row)}")
                if "".join(row).strip() and row != header:
                    yield row[place] if place < len(row) else ""
        except csv.Error as error:
            raise BadInput(
                f"{source.path}, line {above + rows.line_num}: {error}. Put text that holds "
                f"{delimiter!r} or a line break in double quotes, and double the quotes inside it."
            ) from None


def _header(file: IO[str], column: str, source: Source) -> tuple[int, list[str], str]:
    delimiters = "\t,;|" if ".tsv" in source.name.lower() else ",;\t|"
    widest: list[str] = []
    for number, line in zip(range(1, 21), file, strict=False):
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if column.casefold() in (cell.strip().casefold() for cell in cells):
                return number, cells, delimiter
            widest = widest or cells
    return 0, widest, delimiters[0]


def _parquet(source: Source, column: str) -> Iterator[str]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False) as file:
            name = _column(column, file.schema_arrow.names, source.path)
            for batch in file.iter_batches(1024, columns=[name]):
                yield from (_as_text(text, source.path, name) for text in batch[0].to_pylist())
    except (OSError, pa.ArrowException) as error:
        raise BadInput(f"{source.path} cannot be read as Parquet: {error}") from None


TABLES = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_lines,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".parquet": _parquet,
}


def _hub_texts(recipe: PoolRecipe, root: Path) -> Iterator[str]:
    """The `train` split of `hf:NAME[:CONFIG][@REVISION]`, streamed. NAME may be a local folder."""
    try:
        from datasets import load_dataset
    except ImportError:
        raise BadInput(f"corpus: {recipe.corpus} needs `pip install 'prespec[hf]'`.") from None
    name, _, revision = recipe.corpus.removeprefix(corpus.HUB_PREFIX).partition("@")
    name, _, config = name.partition(":")
    path = str(root / name) if (root / name).is_dir() else name
    try:
        rows = load_dataset(
            path, config or None, split="train", revision=revision or None, streaming=True
        )
        for batch in rows.iter(1024):
            column = _column(recipe.column, batch, recipe.corpus)
            yield from (_as_text(text, recipe.corpus, column) for text in batch[column])
    except BadInput:
        raise
    except Exception as error:  # the hub, the network and each file format have their own errors
        raise BadInput(f"corpus: cannot load {recipe.corpus}: {error}") from None
