"""A corpus on disk while its pool is built, so that memory does not grow with it.

Sentences go into one Arrow file. Their hashes are dealt into buckets, each small enough to sort
in memory, which finds every repeated sentence exactly.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

BATCH_CHARS = 1 << 21
BUCKETS = 64
SCHEMA = pa.schema(
    {"text": pa.string(), "document": pa.int64(), "stage": pa.int64(), "held_out": pa.bool_()}
)
ENTRY = np.dtype([("hash", "u8"), ("sentence", "i8"), ("held_out", "?")])


@dataclass(frozen=True)
class Batch:
    """Consecutive sentences of one split."""

    texts: pa.Array
    documents: np.ndarray
    stages: np.ndarray


class Spill:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sentences = self.characters = self.batches = 0

    def write(self, paragraphs: Iterable[tuple[list[str], int, int, bool]]) -> None:
        """Store runs of sentences, each with its document's number, its stage's and its split."""
        with pa.ipc.new_stream(str(self.folder / "sentences"), SCHEMA) as file:
            texts: list[str] = []
            runs, size = [], 0
            for sentences, document, stage, held_out in paragraphs:
                texts += sentences
                runs.append((len(sentences), document, stage, held_out))
                size += sum(map(len, sentences))
                if size >= BATCH_CHARS:
                    file.write(self._indexed(texts, runs, size))
                    texts, runs, size = [], [], 0
            if texts:
                file.write(self._indexed(texts, runs, size))

    def _indexed(
        self, texts: list[str], runs: list[tuple[int, int, int, bool]], size: int
    ) -> pa.RecordBatch:
        table = np.array(runs)
        documents, stages, held_out = table[:, 1:].repeat(table[:, 0], axis=0).T
        entries = np.empty(len(texts), ENTRY)
        entries["hash"] = [xxh3_64_intdigest(text.strip().encode()) for text in texts]
        entries["sentence"] = self.sentences + np.arange(len(texts))
        entries["held_out"] = held_out
        buckets = entries["hash"] % BUCKETS
        for bucket in np.unique(buckets):
            with (self.folder / f"bucket-{bucket}").open("ab") as file:
                file.write(entries[buckets == bucket].tobytes())
        self.sentences += len(texts)
        self.characters += size
        self.batches += 1
        return pa.record_batch([texts, documents, stages, held_out > 0], schema=SCHEMA)

    def find_repeats(self) -> Counter[str]:
        """Mark all copies of a sentence but one, which is in training if any copy is."""
        marks = np.memmap(self.folder / "repeated", bool, "w+", shape=self.sentences)
        counts: Counter[str] = Counter()
        for path in self.folder.glob("bucket-*"):
            entries = np.fromfile(path, ENTRY)
            entries = entries[np.lexsort((entries["held_out"], entries["hash"]))]
            first = np.append(True, entries["hash"][1:] != entries["hash"][:-1])
            in_training = ~entries["held_out"][first][first.cumsum() - 1]
            marks[entries["sentence"][~first]] = True
            counts["repeated"] += int((~first).sum())
            counts["shared"] += int((entries["held_out"] & in_training).sum())
        marks.flush()
        return counts

    def read(self, *, drop_repeats: bool) -> Iterator[tuple[Batch, Batch]]:
        """Each stored batch, as its training part and its validation part."""
        with (
            pa.OSFile(str(self.folder / "sentences")) as file,
            (self.folder / "repeated").open("rb") as marks,
        ):
            for batch in pa.ipc.open_stream(file):
                kept = ~(np.frombuffer(marks.read(len(batch)), bool) & drop_repeats)
                held_out = batch["held_out"].to_numpy(zero_copy_only=False)
                yield _part(batch, kept & ~held_out), _part(batch, kept & held_out)


def _part(batch: pa.RecordBatch, mask: np.ndarray) -> Batch:
    texts, documents, stages, _ = batch.filter(mask).columns
    return Batch(texts, documents.to_numpy(), stages.to_numpy())
