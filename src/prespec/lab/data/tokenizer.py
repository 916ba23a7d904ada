"""Trains or loads a pool's tokenizer, and encodes sentences in bulk."""

from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from prespec.errors import BadInput
from prespec.lab.data.lines import Lines
from prespec.lab.data.spill import Batch

END_TOKENS = ("<|endoftext|>", "</s>", "<|end_of_text|>", "<eos>", "[SEP]")
REMEMBERED_WORDS = 200_000
WORDS_A_CALL = 128
SPACE = "\u0120"  # as a byte-level vocabulary writes it


def train(texts: Iterable[str], vocab_size: int) -> Tokenizer:
    """A byte-level BPE, which can spell any text."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        special_tokens=[END_TOKENS[0]],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def load(name: str, file: Path | None) -> tuple[Tokenizer, str | None]:
    """A local tokenizer.json, or that of `OWNER/NAME[@REVISION]` on the hub, with its commit."""
    commit = None
    try:
        if file is None:
            from huggingface_hub import hf_hub_download

            repository, _, revision = name.partition("@")
            file = Path(hf_hub_download(repository, "tokenizer.json", revision=revision or None))
            commit = file.parent.name  # snapshots/COMMIT/tokenizer.json
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:  # tokenizers raises plain Exception
        raise BadInput(
            f"tokenizer: cannot load {name!r}: {str(error).splitlines()[0]} Expected a Hugging "
            "Face model with a tokenizer.json, such as openai-community/gpt2, or that file's path."
        ) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer, commit


def end_token(tokenizer: Tokenizer) -> int:
    """The id that ends a document. A tokenizer with no such token gains one."""
    for name in END_TOKENS:
        if (id_ := tokenizer.token_to_id(name)) is not None:
            return id_
    tokenizer.add_special_tokens([END_TOKENS[0]])
    return end_token(tokenizer)


class Encoder:
    """Encodes sentences in bulk.

    A GPT-2-style tokenizer always cuts where white space begins, so each distinct word is encoded
    once and the sentences are put together by indexing.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a corpus is only text
        self.tokenizer, vocab = tokenizer, tokenizer.get_vocab()
        self.vocab_size = max(vocab.values()) + 1
        self.by_word = _splits_at_spaces(tokenizer)
        self._opens_word = np.zeros(self.vocab_size, bool)
        self._opens_word[[id_ for token, id_ in vocab.items() if token.startswith(SPACE)]] = True
        self.altered: set[int] = set()  # documents that do not decode to their text
        self._forget()

    def _forget(self) -> None:
        self._words = pa.array([], pa.string())
        self._pieces = Lines.of([])

    def prose(self, sentences: pa.Array) -> Lines:
        """Each sentence as it reads in running text, after a space."""
        spaced = pc.binary_join_element_wise("", sentences, " ")
        return self._by_words(spaced) if self.by_word else self._encode(spaced.to_pylist())

    def as_given(self, batch: Batch) -> Lines:
        """Sentences that make up their documents. Any other tokenizer is given those whole."""
        if self.by_word:
            return self._by_words(batch.texts)
        texts = batch.texts.to_pylist()
        numbers, firsts = np.unique(batch.documents, return_index=True)
        groups = [texts[start:stop] for start, stop in pairwise([*firsts, len(texts)])]
        wholes = ["".join(group) for group in groups]
        encoded = self.tokenizer.encode_batch(wholes, add_special_tokens=False)
        decoded = self.tokenizer.decode_batch([each.ids for each in encoded])
        self.altered.update(n for n, a, b in zip(numbers, wholes, decoded, strict=True) if a != b)
        lengths: list[int] = []
        for group, each in zip(groups, encoded, strict=True):
            starts = np.cumsum([0, *map(len, group[:-1])])
            before = np.searchsorted([start for start, _ in each.offsets], starts)
            lengths += np.diff(before, append=len(each.ids)).tolist()
        tokens = np.fromiter(chain.from_iterable(each.ids for each in encoded), np.int64)
        return Lines(tokens, np.array(lengths, np.int64))

    def _by_words(self, sentences: pa.Array) -> Lines:
        if not len(sentences):
            return Lines.of([])
        if len(self._words) > REMEMBERED_WORDS:
            self._forget()
        split, firsts = _words(sentences)
        # Known words come first, so they keep their numbers and new ones get the next.
        numbered = pa.concat_arrays([self._words, split]).dictionary_encode()
        words = numbered.indices.to_numpy()[len(self._words) :]
        new, old = self._spell(numbered.dictionary[len(self._words) :]), self._pieces
        self._words = numbered.dictionary
        self._pieces = pieces = Lines(
            np.append(old.tokens, new.tokens), np.append(old.lengths, new.lengths)
        )
        spelt = _chosen(pieces, words)
        return Lines(spelt.tokens, np.add.reduceat(spelt.lengths, firsts))

    def _spell(self, words: pa.Array) -> Lines:
        """Words after one space are encoded many to a call, and told apart again by that space."""
        is_plain = pc.match_substring_regex(words, r"^ [^\pZ\pC]+$").to_numpy(zero_copy_only=False)
        texts, step = words.filter(is_plain).to_pylist(), WORDS_A_CALL
        joined = ["".join(texts[start : start + step]) for start in range(0, len(texts), step)]
        tokens = self._encode(joined).tokens
        starts = np.flatnonzero(self._opens_word[tokens])
        others = self._encode(words.filter(~is_plain).to_pylist())
        both = Lines(
            np.append(tokens, others.tokens),
            np.append(np.diff(starts, append=len(tokens)), others.lengths),
        )
        return _chosen(both, np.argsort(np.argsort(~is_plain, kind="stable")))

    def _encode(self, texts: list[str]) -> Lines:
        ids = [e.ids for e in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        lengths = np.fromiter(map(len, ids), np.int64)
        return Lines(np.fromiter(chain.from_iterable(ids), np.int64), lengths)


def _chosen(lines: Lines, indices: np.ndarray) -> Lines:
    return Lines.gather(lines.tokens, np.stack([lines.offsets[:-1], lines.lengths], 1), indices)


def _words(sentences: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each word with the white space before it, uncopied, and each sentence's first word."""
    _, offsets, text = sentences.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(sentences) + 1)
    codes = np.frombuffer(text, np.uint8, bounds[-1])
    is_space = (codes == ord(" ")) | (codes == ord("\n"))
    opens = np.append(True, is_space[1:] & (codes[:-1] > ord(" ")))
    opens[bounds[:-1]] = True
    starts = np.flatnonzero(opens)
    cuts = pa.py_buffer(np.append(starts, bounds[-1]).astype(np.int32))
    return pa.StringArray.from_buffers(len(starts), cuts, text), starts.searchsorted(bounds[:-1])


def _splits_at_spaces(tokenizer: Tokenizer) -> bool:
    splitter = tokenizer.pre_tokenizer
    return (
        tokenizer.normalizer is None
        and isinstance(splitter, pre_tokenizers.ByteLevel)
        and splitter.use_regex
        and not splitter.add_prefix_space
        and tokenizer.token_to_id(SPACE) is not None
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )
