"""A stream: the complete order in which a run reads a pool, stored as indices into it."""

import inspect
import pkgutil
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Literal

import numpy as np

from prespec.errors import BadInput, PrespecError, unknown
from prespec.lab.data import folder
from prespec.lab.data.items import Items, eligible, select
from prespec.lab.data.lines import Lines
from prespec.lab.data.multiset import Multiset
from prespec.lab.data.orders import ORDERS, Order
from prespec.lab.data.pool import Pool, Split, mapped
from prespec.lab.data.recipe import Phase, StreamRecipe

INDEX = "<u4"
MOST_ITEMS = 2**32 - 1
SAMPLE_SEED = 0

SplitName = Literal["train", "validation"]


def build_stream(recipe: Mapping[str, Any], pool: Path, dest: Path, root: Path) -> folder.Manifest:
    """Build the stream unless it is current. A user's order is imported from `root`."""
    where = f"streams.{dest.name}"
    parsed = StreamRecipe.parse(recipe, where)
    inputs = {
        "recipe": parsed.model_dump(mode="json"),
        "pool": folder.read_manifest(pool, "pool")["digest"],
        "orders_sha256": [_source_hash(phase.order, root) for phase in parsed.schedule],
    }
    try:
        return folder.build(
            dest, "stream", inputs, lambda out: {"contents": _write(parsed, Pool(pool), root, out)}
        )
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None


def _write(recipe: StreamRecipe, pool: Pool, root: Path, out: Path) -> dict[str, Any]:
    orders = [_order(phase, root) for phase in recipe.schedule]
    items = select(pool, recipe)
    passes = sum(phase.passes for phase in recipe.schedule)
    if max(passes * len(items), items.indices[-1]) > MOST_ITEMS:
        raise BadInput(f"a stream holds at most {MOST_ITEMS:,} items. Lower `passes`.")
    seeds = iter(range(passes))
    with (out / "indices.bin").open("wb") as file:
        for phase, order in zip(recipe.schedule, orders, strict=True):
            for _ in range(phase.passes):
                rng = np.random.default_rng([recipe.seed, next(seeds)])
                positions = _permutation(order(items, rng, **phase.options), items, phase.order)
                items.indices.astype(INDEX)[positions].tofile(file)
    one_pass = Multiset()
    for lines in items.scan():
        one_pass.add(lines)
    return {
        "pool": pool.digest,
        "block": recipe.block,
        "items": len(items),
        "passes": passes,
        "tokens": passes * int(items.lengths.sum()),
        "multiset": str(sum([one_pass] * passes, Multiset())),
    }


def _order(phase: Phase, root: Path) -> Order:
    order = ORDERS.get(phase.order)
    if order is None:
        if ":" not in phase.order:
            raise BadInput(f"{unknown('order', phase.order, ORDERS)} Or name `module:function`.")
        if str(root) not in sys.path:
            sys.path.insert(0, str(root))
        try:
            order = pkgutil.resolve_name(phase.order)
        except (ImportError, AttributeError, ValueError) as error:
            raise BadInput(f"cannot import the order {phase.order!r}: {error}.") from None
    try:
        inspect.signature(order).bind("items", "rng", **phase.options)
    except TypeError as error:
        raise BadInput(f"cannot call {phase.order}(items, rng, **options): {error}.") from None
    return order


def _source_hash(order: str, root: Path) -> str | None:
    """The hash of the module that holds a user's order, found without running it."""
    module, colon, _ = order.partition(":")
    search, origin = [str(root), *sys.path], None
    for name in module.split(".") if colon else []:
        spec = PathFinder.find_spec(name, search)
        if spec is None:
            return None
        search, origin = list(spec.submodule_search_locations or []), spec.origin
    return folder.sha256(Path(origin)) if origin else None


def _permutation(returned: Any, items: Items, name: str) -> np.ndarray:
    positions = np.asarray(returned)
    seen = np.zeros(len(items), bool)
    if positions.shape == seen.shape and positions.dtype.kind in "iu":
        seen[positions[(positions >= 0) & (positions < len(items))]] = True
    if not seen.all():
        raise BadInput(
            f"the order {name} must return each whole number from 0 to {len(items) - 1:,} once, so "
            f"that all arms read the same items. It returned {positions.dtype}{[*positions.shape]}."
        )
    return positions


class Stream:
    """A built stream, checked against its manifest and opened for reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = folder.read_manifest(path, "stream")
        self.recipe = StreamRecipe.parse(self.manifest["recipe"])
        contents = self.manifest["contents"]
        self.digest: str = self.manifest["digest"]
        self.block: int | None = contents["block"]
        self.items: int = contents["items"]  # in one pass
        self.tokens: int = contents["tokens"]  # to predict, in all passes
        self.multiset: str = contents["multiset"]  # the digest of a run that reads it all
        self.indices = mapped(path / "indices.bin", INDEX)

    def __len__(self) -> int:
        return len(self.indices)

    def require(self, items: int) -> None:
        """Refuse a budget that the stream cannot fill."""
        if items > len(self):
            unit = f"blocks of {self.block} tokens" if self.block else "sentences"
            passes = -(-items // self.items)
            raise BadInput(
                f"the budget needs {items:,} {unit}, but stream {self.path.name!r} has "
                f"{len(self):,}. Lower the budget, add text or set `passes: {passes}`."
            )

    def blocks(self, pool: Pool, start: int, stop: int) -> np.ndarray:
        """[stop - start, block + 1], or fewer rows at the end of the stream."""
        return self._split(pool, "train", True).blocks(self.indices[start:stop], self.block or 0)

    def sentences(self, pool: Pool, start: int, stop: int) -> Lines:
        return self._split(pool, "train", False).sentences(self.indices[start:stop])

    def sample_blocks(self, pool: Pool, count: int, split: SplitName = "validation") -> np.ndarray:
        """At most `count` distinct blocks: the same whatever the order, the seed or the arm."""
        numbers = self.sample_block_numbers(pool, count, split)
        return self._split(pool, split, True).blocks(numbers, self.block or 0)

    def sample_block_numbers(
        self, pool: Pool, count: int, split: SplitName = "validation"
    ) -> np.ndarray:
        """Where in the split those blocks lie. A larger sample begins with a smaller one."""
        return self._sample(self._split(pool, split, True), split, count)

    def sample_sentences(self, pool: Pool, count: int, split: SplitName = "validation") -> Lines:
        """Like `sample_blocks`, under the stream's length filter."""
        source = self._split(pool, split, False)
        return source.sentences(self._sample(source, split, count))

    def _sample(self, source: Split, split: SplitName, count: int) -> np.ndarray:
        own = split == "train"
        numbers = np.sort(self.indices[: self.items]) if own else eligible(source, self.recipe)
        return np.random.default_rng(SAMPLE_SEED).permutation(numbers)[:count]

    def _split(self, pool: Pool, name: SplitName, blocks: bool) -> Split:
        if pool.digest != self.manifest["pool"]:
            raise PrespecError(f"{self.path} orders another pool than {pool.path}. Rebuild it.")
        if blocks != bool(self.block):
            wanted, fix = ("blocks", "Give it a") if blocks else ("sentences", "Remove its")
            raise BadInput(f"streams.{self.path.name}: this study reads {wanted}. {fix} `block`.")
        return getattr(pool, name)
