"""Generated text of any size: sentences of about 25 made-up words with Zipf frequencies."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LINES_A_FILE = 20_000
LINES_A_DOCUMENT = 50
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = SYLLABLES + [first + second for first in SYLLABLES for second in SYLLABLES[:20]]


def write_corpus(folder, lines):
    """Compressed JSON Lines files, a document a row. A pool of 4,096 has a token a word."""
    folder.mkdir(parents=True)
    rng, words = np.random.default_rng(0), pa.array(WORDS)
    for first in range(0, lines, LINES_A_FILE):
        count = min(LINES_A_FILE, lines - first)
        lengths = rng.lognormal(3.05, 0.55, count).clip(3, 62).astype(np.int32)
        ranks = (len(WORDS) ** rng.random(lengths.sum())).astype(np.int32)
        rows = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()), words.take(ranks))
        sentences = pc.ascii_capitalize(pc.binary_join(rows, " ")).to_pylist()
        with pa.output_stream(folder / f"{first}.jsonl.zst") as file:
            for start in range(0, count, LINES_A_DOCUMENT):
                text = ". ".join(sentences[start : start + LINES_A_DOCUMENT])
                file.write(f'{{"text": "{text}."}}\n'.encode())
