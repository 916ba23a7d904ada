"""A pool: a corpus split by document, tokenised and mapped into memory.

Each split is one array of tokens, stage after stage, with an end token after every document.
A sentence is a (start, length) into it. Block i of size T is the T + 1 tokens from i * T, so that
consecutive blocks predict every token once.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from prespec.lab.data import corpus, folder
from prespec.lab.data.lines import Lines
from prespec.lab.data.recipe import PoolRecipe

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SCAN_TOKENS = 1 << 24


def build_pool(recipe: Mapping[str, Any], dest: Path, root: Path) -> folder.Manifest:
    """Build the pool unless it is current. Paths in the recipe are relative to `root`."""
    parsed = PoolRecipe.parse(recipe, f"params.yaml: pools.{dest.name}")

    def write(out: Path) -> dict[str, Any]:
        from prespec.lab.data.pool_writer import write_pool

        return write_pool(parsed, root, _local_tokenizer(parsed.tokenizer, root), out)

    return folder.build(dest, "pool", _inputs(parsed, dest, root), write)


def changes(recipe: Mapping[str, Any], dest: Path, root: Path) -> list[str]:
    """Which of `recipe`, `corpus` and `tokenizer` differ from those of the pool built at `dest`."""
    parsed = PoolRecipe.parse(recipe, f"params.yaml: pools.{dest.name}")
    differing = folder.differing(folder.read_manifest(dest, "pool"), _inputs(parsed, dest, root))
    return [key.removesuffix("_sha256") for key in differing]


def _inputs(recipe: PoolRecipe, dest: Path, root: Path) -> dict[str, Any]:
    tokenizer_file = _local_tokenizer(recipe.tokenizer, root)
    settings = recipe.model_dump() | {"clean": "prose" if recipe.is_prose else "none"}
    return {
        "recipe": {
            key: Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
            for key, value in settings.items()
        },
        "corpus_sha256": corpus.fingerprint(recipe, root, dest),
        "tokenizer_sha256": tokenizer_file and folder.sha256(tokenizer_file),
    }


def _local_tokenizer(name: str | None, root: Path) -> Path | None:
    places = [root / name, root / name / "tokenizer.json"] if name else []
    return next(filter(Path.is_file, places), None)


def mapped(path: Path, dtype: str) -> np.ndarray:
    """A file as a plain read-only array; indexing np.memmap itself is several times slower."""
    return np.asarray(np.memmap(path, dtype, "r"))


@dataclass(frozen=True, eq=False)
class Split:
    tokens: np.ndarray
    spans: np.ndarray  # [sentences, 2]: start and length
    stage_ends: np.ndarray  # [stages]: where each stage's tokens stop

    def sentences(self, indices: np.ndarray) -> Lines:
        return Lines.gather(self.tokens, self.spans, np.asarray(indices, np.int64))

    def documents(self, eos_id: int) -> Iterator[np.ndarray]:
        """Each document's tokens, without its end token."""
        ends = np.flatnonzero(self.tokens == eos_id).tolist()
        return (self.tokens[start + 1 : stop] for start, stop in pairwise([-1, *ends]))

    def block_count(self, block: int) -> int:
        return (len(self.tokens) - 1) // block

    def blocks(self, indices: np.ndarray, block: int) -> np.ndarray:
        """[len(indices), block + 1]: the inputs are `[:, :-1]` and the targets `[:, 1:]`."""
        starts = np.asarray(indices, np.int64)[:, None] * block
        return self.tokens.take(starts + np.arange(block + 1)).astype(np.int64)

    def stage_of_token(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.stage_ends, positions, side="right")


class Pool:
    """A built pool, checked against its manifest and opened for reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = folder.read_manifest(path, "pool")
        contents = self.manifest["contents"]
        self.digest: str = self.manifest["digest"]
        self.vocab_size: int = contents["vocab_size"]
        self.eos_id: int = contents["eos_id"]
        self.stages: list[str] = contents["stages"]
        self.is_prose: bool = self.manifest["recipe"].get("clean", "prose") == "prose"
        self.tokenizer_file = path / "tokenizer.json"
        self.unigram = mapped(path / "unigram.bin", "<i8")  # counts in the training split
        self.train, self.validation = (
            Split(
                mapped(path / f"{name}.tokens.bin", contents["dtype"]),
                mapped(path / f"{name}.sentences.bin", "<i8").reshape(-1, 2),
                np.cumsum(contents[name]["tokens"]),
            )
            for name in ("train", "validation")
        )

    @cached_property
    def tokenizer(self) -> Tokenizer:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.tokenizer_file))
        tokenizer.encode_special_tokens = True
        return tokenizer

    def encode(self, text: str) -> list[int]:
        """The tokens that a word or a sentence has in running text, after a space."""
        return self.tokenizer.encode(" " + text.strip(), add_special_tokens=False).ids

    def decode(self, tokens: Iterable[int]) -> str:
        """The text as it was given. Cleaned prose loses the space that it gained in front."""
        text = self.tokenizer.decode([int(token) for token in tokens])
        return text.strip() if self.is_prose else text

    def count(self, word: str, tokens: np.ndarray | None = None) -> int:
        """How often the whole word follows a space, capitalised or not, in training or `tokens`."""
        text = self.train.tokens if tokens is None else np.ravel(tokens)
        total = 0
        for spelling in {tuple(self.encode(form)) for form in (word, word.capitalize())}:
            size = len(spelling)
            for start in range(0, len(text), SCAN_TOKENS):
                scanned = text[start : start + SCAN_TOKENS + size]
                hits = np.flatnonzero(scanned[:-size] == spelling[0])
                for place in range(1, size):
                    hits = hits[scanned[hits + place] == spelling[place]]
                following, counts = np.unique(scanned[hits + size], return_counts=True)
                total += int(counts[[self._ends_word(spelling, t) for t in following]].sum())
        return total

    def _ends_word(self, spelling: tuple[int, ...], following: int) -> bool:
        added = self.decode([*spelling, following])[len(self.decode(spelling)) :]
        return not added[:1].isalnum()
