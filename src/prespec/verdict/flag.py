"""A flag: something that qualifies a verdict, shown wherever the verdict is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    kind: str  # a stable word for programs, such as `confounded`
    text: str  # a sentence in plain text
    arms: tuple[str, ...] = ()  # those that it bears on; none means the whole study
    predictions: tuple[str, ...] = ()
