"""The recipes of pools and streams: every setting, with its default and its limits."""

import codecs
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from prespec.lab.settings import Settings

BYTES_AND_END_TOKEN = 257
BUILT_IN = ("sotu", "classics")


class Recipe(Settings):
    model_config = ConfigDict(strict=True)


class PoolRecipe(Recipe):
    """How a corpus becomes a pool. docs/data.md describes each field."""

    corpus: str = Field(min_length=1)
    column: str = "text"
    encoding: str = "utf-8"
    document: Literal["file", "section", "line"] | None = None
    clean: Literal["none", "prose"] | None = None  # `prose` for the built-in corpora
    separator: str | None = Field("<|endoftext|>", min_length=1)
    named_splits: bool = True
    quoted: bool | None = None
    language: str = "en"
    keep_every: int = Field(1, ge=1)
    max_documents: int | None = Field(None, ge=2)
    drop_duplicates: bool = False
    validation: float = Field(0.05, gt=0, le=0.5)
    vocab_size: int = Field(2048, ge=BYTES_AND_END_TOKEN, le=2**20)
    tokenizer: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "x".encode(name)
        except LookupError:
            raise ValueError("expected the name of a text encoding, such as cp1252") from None
        return codecs.lookup(name).name

    @model_validator(mode="after")
    def _one_tokenizer(self) -> Self:
        if self.tokenizer and "vocab_size" in self.model_fields_set:
            raise ValueError("give `vocab_size` to train a tokenizer or `tokenizer`, not both")
        return self

    @property
    def is_prose(self) -> bool:
        return self.clean == "prose" if self.clean else self.corpus in BUILT_IN


class Phase(Recipe):
    """Whole passes in one order."""

    order: str = "shuffled"
    options: dict[str, Any] = {}
    passes: int = Field(1, ge=1)


class StreamRecipe(Phase):
    """Which items of a pool are read, and in what order. docs/data.md describes each field."""

    block: int | None = Field(None, ge=1)
    min_tokens: int = Field(1, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    subset: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0)
    phases: list[Phase] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.block and (self.min_tokens > 1 or self.max_tokens):
            raise ValueError(
                "`min_tokens` and `max_tokens` filter sentences; remove them or `block`"
            )
        if self.phases and (self.order != "shuffled" or self.options or self.passes > 1):
            raise ValueError("with `phases`, give `order`, `options` and `passes` in each phase")
        return self

    @property
    def schedule(self) -> list[Phase]:
        return self.phases or [self]
