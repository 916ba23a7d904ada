"""Opens one file of a corpus as text, whatever its compression."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from prespec.errors import BadInput
from prespec.lab.data.corpus import Source

DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


def plain_name(source: Source) -> Path:
    """Its name in small letters, without the suffix of its compression."""
    name = Path(source.name.lower())
    return name.with_suffix("") if name.suffix in DECOMPRESSORS else name


@contextmanager
def open_text(source: Source, newline: str | None = "") -> Iterator[IO[str]]:
    """Line ends stay as they are, unless `newline` is None."""
    encoding = "utf-8-sig" if source.encoding == "utf-8" else source.encoding
    opener = DECOMPRESSORS.get(source.path.suffix.lower(), partial(open, mode="rb"))
    try:
        with io.TextIOWrapper(opener(source.path), encoding, newline=newline) as file:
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


def checked(text: str, source: Source) -> str:
    if "\0" in text:
        raise _not_text(source, "it holds NUL bytes")
    return text
