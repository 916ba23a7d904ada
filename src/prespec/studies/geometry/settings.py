"""The config of one arm of the geometry study."""

from collections import Counter
from typing import Annotated, Any

from pydantic import Field, PositiveInt, StringConstraints, ValidationInfo, field_validator

from prespec.lab.settings import Fraction, Settings

CONCEPTS = (
    "concepts.safetensors"  # states [checkpoints, layers, words, d] and val_loss [checkpoints]
)

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Config(Settings):
    pool: str
    stream: str
    model: dict[str, Any]
    train: dict[str, Any]
    sparse: dict[str, Any] = {}

    concepts: dict[str, Annotated[list[Word], Field(min_length=2)]] = Field(min_length=2)
    foundational: list[str] = Field(min_length=2)  # the domains of the foundational silhouette
    prefix: Word = "the"  # fed before each word, in the check on the first position
    checkpoints: list[Fraction] = []  # of the budget; the start and the end are always added
    draws: PositiveInt = 1000  # of each permutation null and bootstrap
    scored_blocks: PositiveInt  # in each of the training and the validation sample
    sparse_tokens: PositiveInt  # the autoencoders read every fourth of this many
    prompts: list[Word] = []
    sample_tokens: PositiveInt = 40

    @field_validator("concepts")
    @classmethod
    def _each_word_once(cls, concepts: dict[str, list[str]]) -> dict[str, list[str]]:
        ((word, times),) = Counter(w for words in concepts.values() for w in words).most_common(1)
        if times > 1:
            raise ValueError(f"list each word once, not {word!r} {times} times")
        return dict(sorted(concepts.items()))  # a mapping's order is no part of a frozen plan

    @field_validator("foundational")
    @classmethod
    def _known_domains(cls, domains: list[str], info: ValidationInfo) -> list[str]:
        known = info.data.get("concepts", domains)
        if len(set(domains) & set(known)) < len(domains):
            raise ValueError(f"expected different domains from {', '.join(known)}")
        return domains

    @property
    def words(self) -> list[str]:
        return [word for words in self.concepts.values() for word in words]

    @property
    def domains(self) -> list[str]:
        """The domain of each of `words`."""
        return [domain for domain, words in self.concepts.items() for _ in words]

    @property
    def fractions(self) -> list[float]:
        return sorted({0.0, *self.checkpoints, 1.0})
