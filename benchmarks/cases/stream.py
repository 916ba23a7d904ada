"""Shuffled batches of 64 of two million lines with the multiset digest on, against `datasets`.

Both shuffle before the timing, and the peer computes no digest. It is timed in its numpy format,
and in its faster Arrow format with each batch turned into what ours gives: tokens and lengths.
"""

from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from cases._text import write_corpus

from prespec.lab.data.multiset import Multiset
from prespec.lab.data.pool import Pool, build_pool
from prespec.lab.data.stream import Stream, build_stream

LINES, BATCH, BATCHES_A_CALL = 2_000_000, 64, 100


def ours():
    write_corpus(Path("text"), LINES)
    build_pool({"corpus": "text", "vocab_size": 4096}, Path("pool"), Path())
    build_stream({"order": "shuffled"}, Path("pool"), Path("stream"), Path())
    pool, stream = Pool(Path("pool")), Stream(Path("stream"))
    starts = cycle(range(0, len(stream), BATCH))

    def work():
        seen = Multiset()
        for start in islice(starts, BATCHES_A_CALL):
            seen.add(stream.sentences(pool, start, start + BATCH))
        return seen.count

    return work


def shuffle_and_iterate(form):
    import datasets
    import pyarrow as pa

    datasets.disable_progress_bars()
    rng = np.random.default_rng(0)
    offsets = np.append(0, rng.integers(4, 48, LINES).cumsum())
    lines = pa.ListArray.from_arrays(offsets, rng.integers(0, 4096, offsets[-1], np.uint16))
    datasets.Dataset(pa.table({"tokens": lines}), fingerprint="lines").save_to_disk("rows")
    rows = datasets.load_from_disk("rows").shuffle(seed=0).with_format(form)

    def batches():
        while True:
            for batch in rows.iter(BATCH):
                lines = batch["tokens"]
                if form == "arrow":
                    lines = lines.combine_chunks()
                    yield lines.values.to_numpy(), np.diff(lines.offsets)
                else:
                    yield lines, lines

    endless = batches()
    return lambda: sum(len(lengths) for _, lengths in islice(endless, BATCHES_A_CALL))


UNIT, TARGET = "lines", 10.0
PEERS = {f"datasets, {form}": partial(shuffle_and_iterate, form) for form in ("numpy", "arrow")}
