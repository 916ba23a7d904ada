"""Reads a corpus as documents, a little at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

from prespec.errors import BadInput
from prespec.lab.data import corpus
from prespec.lab.data.cleaning import without_licence
from prespec.lab.data.corpus import Source
from prespec.lab.data.files import checked, open_text, plain_name
from prespec.lab.data.recipe import PoolRecipe
from prespec.lab.data.splits import TEXT_SUFFIXES, by_split
from prespec.lab.data.tables import TABLES, as_text, find_column

FEWEST_FILES_TO_SPLIT_BY = 20
CHUNK_CHARS = 1 << 20


@dataclass(frozen=True)
class Document:
    stage: str
    chunks: Iterable[str]  # its text, in pieces
    sectioned: bool = False  # whether it is cut into shorter documents
    held_out: bool | None = None  # None unless the corpus has validation files of its own


class Reader:
    """Every document in reading order. What is left out is counted in `dropped`."""

    def __init__(self, recipe: PoolRecipe, root: Path) -> None:
        self._recipe, self._root = recipe, root
        self.dropped: Counter[str] = Counter()
        self.revision: str | None = None  # of a corpus on the hub

    def __iter__(self) -> Iterator[Document]:
        recipe = self._recipe
        if recipe.corpus.startswith(corpus.HUB_PREFIX):
            sectioned = recipe.document == "section"
            yield from self._kept(Document(corpus.ONE_STAGE, [t], sectioned) for t in self._hub())
            return
        sources = corpus.sources(recipe, self._root)
        splits = by_split(sources) if recipe.named_splits else {"train": sources}
        is_many = len(sources) >= FEWEST_FILES_TO_SPLIT_BY
        for split, files in splits.items():
            found = (document for source in files for document in self._in(source, is_many))
            if split == "test":
                self.dropped["test_files"] = len(files)
                self.dropped["test_documents"] = sum(1 for _ in found)
            elif splits.get("validation"):
                yield from (replace(each, held_out=split != "train") for each in self._kept(found))
            else:
                yield from self._kept(found)

    def _kept(self, found: Iterable[Document]) -> Iterator[Document]:
        return islice(islice(found, 0, None, self._recipe.keep_every), self._recipe.max_documents)

    def _in(self, source: Source, is_many: bool) -> Iterator[Document]:
        recipe, suffix = self._recipe, plain_name(source).suffix
        sectioned = recipe.document == "section"
        if suffix in TABLES:
            for row in TABLES[suffix](source, recipe, self.dropped):
                yield Document(source.stage, [row], sectioned)
            return
        # In source code the usual separator is only a string.
        separates = suffix in TEXT_SUFFIXES or "separator" in recipe.model_fields_set
        separator = recipe.separator if separates else None
        if recipe.document == "line":
            with open_text(source) as file:
                for line in file:
                    for chunks in self._separated(
                        [checked(line, source).rstrip("\r\n")], separator
                    ):
                        yield Document(source.stage, chunks)
            return
        text = _chunks(source, None if recipe.is_prose else "")
        if recipe.is_prose:
            text = without_licence(text, self.dropped)
        first = next(text, "")
        if recipe.document is None:
            sectioned = not is_many and not (separator and separator in first)
        for chunks in self._separated(chain([first], text), separator):
            yield Document(source.stage, chunks, sectioned)

    def _separated(self, chunks: Iterable[str], separator: str | None) -> Iterator[Iterable[str]]:
        """The texts between separators. One on a line of its own takes its line end with it."""
        if separator is None:
            return iter([chunks])
        between = re.compile(rf"^{re.escape(separator)}\r?\n|{re.escape(separator)}", re.M)

        def numbered() -> Iterator[tuple[int, str]]:
            number = 0
            for chunk in _uncut(chunks, separator):
                first, *others = between.split(chunk) if separator in chunk else [chunk]
                yield number, first
                self.dropped["separators"] += len(others)
                for piece in others:
                    number += 1
                    if piece:
                        yield number, piece

        return (map(itemgetter(1), pieces) for _, pieces in groupby(numbered(), itemgetter(0)))

    def _hub(self) -> Iterator[str]:
        """The `train` split of `hf:NAME[:CONFIG][@REVISION]`, streamed. NAME may be a folder."""
        recipe = self._recipe
        try:
            from datasets import load_dataset
            from huggingface_hub import dataset_info
        except ImportError:
            raise BadInput(f"corpus: {recipe.corpus} needs `pip install 'prespec[hf]'`.") from None
        name, _, revision = recipe.corpus.removeprefix(corpus.HUB_PREFIX).partition("@")
        name, _, config = name.partition(":")
        try:
            if (self._root / name).is_dir():
                name = str(self._root / name)
            else:
                self.revision = dataset_info(name, revision=revision or None).sha
            rows = load_dataset(
                name, config or None, split="train", revision=self.revision, streaming=True
            )
            for batch in rows.iter(1024):
                column = find_column(recipe.column, batch, recipe.corpus)
                yield from (as_text(text, recipe.corpus, column) for text in batch[column])
        except BadInput:
            raise
        except Exception as error:  # the hub, the network and each file format have their own
            raise BadInput(f"corpus: cannot load {recipe.corpus}: {error}") from None


def _chunks(source: Source, newline: str | None) -> Iterator[str]:
    with open_text(source, newline) as file:
        while chunk := file.read(CHUNK_CHARS):
            chunk += file.readline(CHUNK_CHARS // 16)
            yield checked(chunk, source)


def _uncut(chunks: Iterable[str], separator: str) -> Iterator[str]:
    """The same text, with no separator across two chunks."""
    held = ""
    for chunk in chunks:
        chunk = held + chunk
        starts = (separator[:size] for size in range(len(separator) - 1, 0, -1))
        held = "" if chunk.endswith(separator) else next(filter(chunk.endswith, starts), "")
        yield chunk.removesuffix(held)
    if held:
        yield held
