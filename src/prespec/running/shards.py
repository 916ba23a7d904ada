"""Splits a plan between machines that share only git."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Self

from prespec.errors import BadInput
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.running.planned import Run


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(\d+)/(\d+)", text)
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise BadInput(f"--shard: expected I/N, from 1/N to N/N, but found {text!r}")
        return cls(int(found[1]), int(found[2]))

    def of(self, runs: list[Run]) -> list[Run]:
        """The whole plan is dealt out in its order, whatever is done, so all machines agree."""
        plan = runs[0].plan
        keys = [key for arm in plan.arms for key in plan.search_runs(arm)]
        keys += [RunKey("arm", arm, seed) for arm, seed in plan.runs]
        places = dict(zip(dict.fromkeys(keys), count())) | {STUDY_KEY: 0}
        return [run for run in runs if places[run.key] % self.total == self.number - 1]
