"""Writes a pool's files: spill the corpus, find repeats, settle the tokenizer, encode."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from prespec.errors import BadInput
from prespec.lab.data import cleaning, tokenizer
from prespec.lab.data.lines import Lines
from prespec.lab.data.progress import track
from prespec.lab.data.readers import Document, Reader
from prespec.lab.data.recipe import PoolRecipe
from prespec.lab.data.sentences import sentences
from prespec.lab.data.spill import Batch, Spill

SECTION_CHARS = 2000
GOLDEN_RATIO = (5**0.5 - 1) / 2
TOKENIZER_SAMPLE_CHARS = 1 << 25


def write_pool(
    recipe: PoolRecipe, root: Path, tokenizer_file: Path | None, out: Path
) -> dict[str, Any]:
    """Fill `out`, and return what its manifest says of it."""
    reader = Reader(recipe, root)
    dropped = reader.dropped
    stages: dict[str, int] = {}
    chosen, revision = None, None
    if recipe.tokenizer:
        chosen, revision = tokenizer.load(recipe.tokenizer, tokenizer_file)
    with TemporaryDirectory(dir=out.parent) as scratch:
        spill = Spill(Path(scratch))
        spill.write(_paragraphs(recipe, reader, stages))
        if not spill.sentences:
            raise BadInput(f"corpus: {recipe.corpus!r} holds no text. Name one that does.")
        repeats = spill.find_repeats()
        chosen = chosen or _train_tokenizer(recipe, spill)
        eos_id = tokenizer.end_token(chosen)
        chosen.save(str(out / "tokenizer.json"), pretty=False)
        encode = tokenizer.Encoder(chosen)
        train, validation = splits = [
            SplitWriter(out, name, encode.vocab_size, eos_id, len(stages))
            for name in ("train", "validation")
        ]
        batches = spill.read(drop_repeats=recipe.drop_duplicates)
        for parts in track(batches, "Tokenising", spill.batches):
            for split, part in zip(splits, parts, strict=True):
                lines = encode.prose(part.texts) if recipe.is_prose else encode.as_given(part)
                split.add(part, lines)
    if not all(split.sentences.any() for split in splits):
        raise BadInput(
            f"corpus: {recipe.corpus!r} is too small to split: its {spill.sentences:,} sentences "
            "leave one split empty. Add text, or set `document: line` or `document: section`"
            + (", or `drop_duplicates: false`." if recipe.drop_duplicates else ".")
        )
    if recipe.drop_duplicates:
        dropped["duplicate_sentences"] = repeats["repeated"]
    dropped["documents_that_the_tokenizer_alters"] = len(encode.altered)
    contents = {
        "vocab_size": encode.vocab_size,
        "eos_id": eos_id,
        "dtype": train.dtype,
        "stages": list(stages),
        "train": train.finish(),
        "validation": validation.finish(),
        "dropped": dict(sorted((+dropped).items())),
        "validation_sentences_also_in_training": {
            "found": repeats["shared"],
            "kept": 0 if recipe.drop_duplicates else repeats["shared"],
        },
    }
    train.unigram.astype("<i8").tofile(out / "unigram.bin")
    revisions = {"corpus": reader.revision, "tokenizer": revision}
    return {"contents": contents, "revisions": {k: v for k, v in revisions.items() if v}}


def _paragraphs(
    recipe: PoolRecipe, reader: Reader, stages: dict[str, int]
) -> Iterator[tuple[list[str], int, int, bool]]:
    """Runs of sentences with their document's number, stage and split. Fills `stages`."""
    number, dropped = -1, reader.dropped
    for document in track(reader, "Reading documents"):
        before, room = number, 0
        if recipe.is_prose:
            is_sotu = recipe.corpus == "sotu"
            runs = cleaning.sentences(document.chunks, recipe.language, dropped, transcript=is_sotu)
        else:
            runs = sentences(document.chunks, recipe.language)
        for run in runs:
            stage = stages.setdefault(document.stage, len(stages))
            for part in ([each] for each in run) if document.sectioned else [run]:
                if number == before or (document.sectioned and room <= 0):
                    number, room = number + 1, SECTION_CHARS
                room -= len(part[0])
                yield part, number, stage, _is_held_out(document, number, recipe.validation)
        dropped["empty_documents"] += number == before


def _is_held_out(document: Document, number: int, share: float) -> bool:
    """Unless the corpus says: the second document, then others evenly spread with no period."""
    if document.held_out is None:
        return (number - 1) * GOLDEN_RATIO % 1 < share
    return document.held_out


def _train_tokenizer(recipe: PoolRecipe, spill: Spill) -> Tokenizer:
    """Train on the training split: all of it, or every n-th sentence of a large one."""
    step = -(-spill.characters // TOKENIZER_SAMPLE_CHARS)
    batches = spill.read(drop_repeats=recipe.drop_duplicates)
    space = " " if recipe.is_prose else ""
    texts = (
        space + text
        for train, _ in track(batches, "Training the tokenizer", spill.batches)
        for text in train.texts[::step].to_pylist()
    )
    return tokenizer.train(texts, recipe.vocab_size)


class SplitWriter:
    """Appends sentences to a split's files, with an end token after each document."""

    def __init__(self, out: Path, name: str, vocab_size: int, eos_id: int, stages: int) -> None:
        self.out, self.name, self.eos_id = out, name, eos_id
        self.dtype = "<u2" if vocab_size <= 2**16 else "<u4"
        self.unigram = np.zeros(vocab_size, np.int64)
        self.documents, self.sentences, self.tokens = np.zeros((3, stages), np.int64)
        self._document, self._written = -1, 0

    def add(self, batch: Batch, lines: Lines) -> None:
        if not len(lines):
            return
        opens = np.diff(batch.documents, prepend=self._document) != 0
        follows_end = opens.copy()
        follows_end[0] &= self._document >= 0
        starts = self._written + lines.offsets[:-1] + follows_end.cumsum()
        self._append("sentences", np.stack([starts, lines.lengths], axis=1).astype("<i8"))
        self._append_tokens(np.insert(lines.tokens, lines.offsets[:-1][follows_end], self.eos_id))
        np.add.at(self.documents, batch.stages[opens], 1)
        np.add.at(self.sentences, batch.stages, 1)
        np.add.at(self.tokens, batch.stages, lines.lengths + opens)
        self._document = batch.documents[-1]

    def finish(self) -> dict[str, list[int]]:
        """End the last document, and return the counts for each stage."""
        self._append_tokens(np.array([self.eos_id]))
        return {name: getattr(self, name).tolist() for name in ("documents", "sentences", "tokens")}

    def _append_tokens(self, tokens: np.ndarray) -> None:
        self.unigram += np.bincount(tokens, minlength=len(self.unigram))
        self._written += len(tokens)
        self._append("tokens", tokens.astype(self.dtype))

    def _append(self, kind: str, values: np.ndarray) -> None:
        with (self.out / f"{self.name}.{kind}.bin").open("ab") as file:
            file.write(values.tobytes())
