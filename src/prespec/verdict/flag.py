"""A flag: something that qualifies a verdict, shown wherever the verdict is."""

from collections.abc import Set
from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    kind: str  # a stable word for programs, such as `confounded`
    text: str  # a sentence in plain text
    arms: tuple[str, ...] = ()  # those that it bears on; none means the whole study
    predictions: tuple[str, ...] = ()

    def bears_on(self, prediction: str, arms: Set[str]) -> bool:
        """Whether it qualifies a prediction that reads these arms."""
        if self.predictions:
            return prediction in self.predictions
        return not self.arms or not arms.isdisjoint(self.arms)
