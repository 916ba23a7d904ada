"""Small generated corpora for the tests of pools and streams."""

import random

from prespec.lab.data.pool import Pool, build_pool

WORDS = [
    "the",
    "of",
    "and",
    "river",
    "stone",
    "honor",
    "honorable",
    "tariff",
    "people",
    "nation",
    "law",
    "quiet",
    "bright",
    "carries",
    "builds",
    "finds",
    "under",
    "over",
    "between",
    "café",
    "naïve",
    "1914",
    "well-kept",
]


def documents(count=24, sentences=12, seed=0):
    """Each document is a list of distinct sentences of varied length."""
    rng = random.Random(seed)
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]

    def sentence(name):
        return f"Note {name} says {' '.join(rng.choices(WORDS, weights, k=rng.randint(1, 24)))} so."

    return [[sentence(f"{seed}x{d}x{s}") for s in range(sentences)] for d in range(count)]


def write(folder, docs):
    folder.mkdir(parents=True, exist_ok=True)
    for number, doc in enumerate(docs):
        (folder / f"{number:03}.txt").write_text(" ".join(doc) + "\n", encoding="utf-8")


def pool_of(root, name="pool", **recipe):
    size = {} if "tokenizer" in recipe else {"vocab_size": 320}
    usual = {"corpus": "text", "clean": "prose", "validation": 0.2}
    build_pool(usual | size | recipe, root / "pools" / name, root)
    return Pool(root / "pools" / name)


def texts(pool, split=None):
    """The sentences of one split, or of both."""
    splits = [split] if split else [pool.train, pool.validation]
    return [pool.decode(line) for s in splits for line in s.sentences(range(len(s.spans)))]
