"""Item scores in the registry: one small file for each result of a run, named by its hash.

No id and no cluster's name is stored, so an item's text cannot leak even where it serves as its
id. The scores stand in the order of their ids, and a digest of those ids says which runs pair.
"""

import hashlib
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from prespec.errors import PrespecError
from prespec.items import ItemScores
from prespec.layout import write_atomically
from prespec.plan.schema import Frozen

if TYPE_CHECKING:
    import numpy as np

FORMAT = 1
ITEMS_KEPT_IN_MEMORY = 2**24  # at 16 bytes each


class ItemsFile(Frozen):
    """What a record says of one result's items."""

    sha256: str
    count: int
    clusters: int | None  # how many; None if the items have none
    test_set: str  # a digest of the ids and their grouping: equal where two runs' items pair

    @property
    def path(self) -> str:
        return f"items/{self.sha256[:16]}.npz"


@dataclass(frozen=True)
class Items:
    scores: np.ndarray  # [items], in the order of their ids: shorter first, then by code point
    clusters: np.ndarray  # [items], numbered from 0; each item is its own where none was given


def write_items(folder: Path, results: Iterable[ItemScores]) -> dict[str, ItemsFile]:
    """Store items under registry/STUDY/SCALE/ and return `Record.items`. Seal the record after.

    A result that is not finite has no interval, so its items are left out.
    """
    return {each.result: _write(folder, each) for each in results if math.isfinite(each.mean)}


def item_faults(folder: Path, items: Mapping[str, ItemsFile]) -> Iterator[str]:
    """What is wrong with the files that one record's `items` cite."""
    for file in items.values():
        try:
            _read(folder, file)
        except PrespecError as error:
            yield str(error)


@cached(LRUCache(ITEMS_KEPT_IN_MEMORY, lambda items: len(items.scores)), lock=Lock())
def read_items(folder: Path, file: ItemsFile) -> Items:
    return _read(folder, file)


def _write(folder: Path, items: ItemScores) -> ItemsFile:
    import numpy as np

    ids = sorted(items.scores, key=lambda id_: (len(id_), id_))
    numbers: dict[str, int] = {}
    clusters = [
        numbers.setdefault(items.clusters[id_], len(numbers)) for id_ in ids if items.clusters
    ]
    scores = np.array([items.scores[id_] for id_ in ids], "<f8")
    with np.errstate(over="ignore"):
        halved = scores.astype("<f4")
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        format=np.array(FORMAT, "<i4"),
        scores=halved if np.array_equal(halved, scores) else scores,
        cluster_steps=np.diff(clusters, prepend=0).astype("<i4"),  # mostly 0 and 1, so they shrink
    )
    file = ItemsFile(
        sha256=hashlib.sha256(buffer.getvalue()).hexdigest(),
        count=len(ids),
        clusters=len(numbers) or None,
        test_set=hashlib.sha256(json.dumps([ids, clusters]).encode()).hexdigest()[:32],
    )
    write_atomically(folder / file.path, buffer.getvalue(), durable=True)
    return file


def _read(folder: Path, file: ItemsFile) -> Items:
    import numpy as np

    name = "/".join([*folder.parts[-3:], file.path])
    if not (folder / file.path).exists():
        raise PrespecError(f"{name} is missing, and a record cites it")
    content = (folder / file.path).read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise PrespecError(f"{name} was edited: its record has another hash")
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        if (written_in := int(arrays["format"])) > FORMAT:
            raise PrespecError(
                f"{name} has format {written_in}, newer than {FORMAT}; upgrade prespec to read it"
            )
        clusters = np.cumsum(arrays["cluster_steps"]) if file.clusters else np.arange(file.count)
        return Items(arrays["scores"].astype(float), clusters)
