"""Trains or loads a pool's tokenizer, and encodes sentences in bulk."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from prespec.errors import BadInput
from prespec.lab.data.lines import Lines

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


def load(name: str, file: Path | None) -> Tokenizer:
    """A local tokenizer.json, or that of `OWNER/NAME[@REVISION]` on the Hugging Face hub."""
    try:
        if file is None:
            from huggingface_hub import hf_hub_download

            repository, _, revision = name.partition("@")
            file = Path(hf_hub_download(repository, "tokenizer.json", revision=revision or None))
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:  # tokenizers raises plain Exception
        raise BadInput(
            f"tokenizer: cannot load {name!r}: {str(error).splitlines()[0]} Expected a Hugging "
            "Face model with a tokenizer.json, such as openai-community/gpt2, or that file's path."
        ) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def end_token(tokenizer: Tokenizer) -> int:
    """The id that ends a document. A tokenizer with no such token gains one."""
    for name in END_TOKENS:
        if (id_ := tokenizer.token_to_id(name)) is not None:
            return id_
    tokenizer.add_special_tokens([END_TOKENS[0]])
    return end_token(tokenizer)


class Encoder:
    """Encodes each sentence as it reads in running text, after a space.

    No token of a GPT-2-style tokenizer spans a space, so each distinct word is encoded once and
    the sentences are put together by indexing. Other tokenizers are given whole sentences.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a corpus is only text
        self.tokenizer, vocab = tokenizer, tokenizer.get_vocab()
        self.vocab_size = max(vocab.values()) + 1
        self.by_word = _splits_at_spaces(tokenizer)
        self._opens_word = np.zeros(self.vocab_size, bool)
        self._opens_word[[id_ for token, id_ in vocab.items() if token.startswith(SPACE)]] = True
        self._forget()

    def _forget(self) -> None:
        self._words = pa.array([], pa.string())
        self._pieces = Lines.of([])

    def __call__(self, sentences: pa.Array) -> Lines:
        spaced = pc.binary_join_element_wise("", sentences, " ")
        if not self.by_word or not len(sentences):
            return self._encode(spaced.to_pylist())
        if len(self._words) > REMEMBERED_WORDS:
            self._forget()
        split, firsts = _words(spaced)
        # Known words come first, so they keep their numbers and new ones get the next.
        numbered = pa.concat_arrays([self._words, split]).dictionary_encode()
        words = numbered.indices.to_numpy()[len(self._words) :]
        new, old = self._spell(numbered.dictionary[len(self._words) :]), self._pieces
        self._words = numbered.dictionary
        self._pieces = pieces = Lines(
            np.append(old.tokens, new.tokens), np.append(old.lengths, new.lengths)
        )
        spans = np.stack([pieces.offsets[:-1], pieces.lengths], axis=1)
        spelt = Lines.gather(pieces.tokens, spans, words)
        return Lines(spelt.tokens, np.add.reduceat(spelt.lengths, firsts))

    def _spell(self, words: pa.Array) -> Lines:
        """Encode words many to a call, and tell them apart again by their leading spaces."""
        texts, step = words.to_pylist(), WORDS_A_CALL
        joined = ["".join(texts[start : start + step]) for start in range(0, len(texts), step)]
        tokens = self._encode(joined).tokens
        starts = np.flatnonzero(self._opens_word[tokens])
        return Lines(tokens, np.diff(starts, append=len(tokens)))

    def _encode(self, texts: list[str]) -> Lines:
        ids = [e.ids for e in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        lengths = np.fromiter(map(len, ids), np.int64)
        return Lines(np.fromiter(chain.from_iterable(ids), np.int64), lengths)


def _words(spaced: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each word with the space before it, uncopied, and the number of each sentence's first."""
    _, offsets, text = spaced.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(spaced) + 1)
    starts = np.flatnonzero(np.frombuffer(text, np.uint8, bounds[-1]) == ord(" "))
    cuts = pa.py_buffer(np.append(starts, bounds[-1]).astype(np.int32))
    return pa.StringArray.from_buffers(len(starts), cuts, text), starts.searchsorted(bounds[:-1])


def _splits_at_spaces(tokenizer: Tokenizer) -> bool:
    splitter = tokenizer.pre_tokenizer
    return (
        tokenizer.normalizer is None
        and isinstance(splitter, pre_tokenizers.ByteLevel)
        and splitter.use_regex
        and tokenizer.token_to_id(SPACE) is not None
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )
