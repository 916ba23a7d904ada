"""Which run is meant. All attempts at one run share its key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# arm:    a planned run, which claims read
# study:  the `compare` entry, or reported figures about the whole study and its pairs
# search: one candidate of an arm's search, which no claim reads
# trial:  a run of `prespec try`, which counts for nothing
Purpose = Literal["arm", "study", "search", "trial"]


@dataclass(frozen=True, slots=True)
class RunKey:
    purpose: Purpose
    arm: str = ""
    seed: int | None = None  # None also for reported figures that stand for a whole arm
    candidate: str = ""  # of a search

    @property
    def is_arm(self) -> bool:
        return self.purpose == "arm"

    @property
    def is_study(self) -> bool:
        return self.purpose == "study"

    @property
    def label(self) -> str:
        if self.is_study:
            return "study"
        purpose = "" if self.is_arm else self.purpose
        seed = "" if self.seed is None else f"seed {self.seed}"
        return " ".join(filter(None, [self.arm, purpose, self.candidate, seed]))

    @property
    def folder(self) -> Path:
        """Its place within a scale's folder of files. No arm's name starts with an underscore."""
        if self.is_study:
            return Path("_compare")
        purpose = "" if self.is_arm else f"_{self.purpose}"
        return Path(purpose, self.arm, self.candidate, f"seed-{self.seed}")


STUDY_KEY = RunKey("study")
