"""Does a probe that learns who did it in one construction still know in another?

For one pair of nouns, a probe learns "a is the agent" from sentences of one construction, and is
tested on other verbs in every construction. If it reads role, it transfers everywhere. If it reads
only who comes first, it is below chance wherever the construction turns the nouns round.
"""

from collections.abc import Callable
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StringConstraints

from prespec.lab.probes.linear import probe_auc
from prespec.lab.settings import Settings
from prespec.studies.pooling.measures import FIT_SHARE, Protocol

Template = Annotated[
    str, StringConstraints(pattern=r"\{agent\}.*\{patient\}|\{patient\}.*\{agent\}")
]


class Roles(Settings):
    nouns: list[str] = Field(min_length=2)
    verbs: list[str] = Field(min_length=4)  # each is both a past tense and a participle
    constructions: dict[str, Template]
    pairs: int = Field(ge=1)


def role_transfer(
    encode: Callable[[list[str]], np.ndarray], roles: Roles, protocol: Protocol, seed: int
) -> list[dict[str, Any]]:
    """A row for each construction fitted and each tested, with the mean AUC over noun pairs."""
    rng = np.random.default_rng([seed, 2])
    verbs = rng.permutation(roles.verbs)
    a_is_agent = np.tile([True, False], len(verbs))
    fit = np.arange(len(a_is_agent)) < 2 * int(FIT_SHARE * len(verbs))
    cells = list(product(roles.constructions, repeat=2))
    aucs = np.empty((roles.pairs, len(cells)))
    for pair in range(roles.pairs):
        a, b = rng.choice(roles.nouns, 2, replace=False)
        casts = [{"agent": a, "patient": b}, {"agent": b, "patient": a}]
        pooled = {
            name: encode([template.format(verb=verb, **cast) for verb in verbs for cast in casts])
            for name, template in roles.constructions.items()
        }
        aucs[pair] = [
            probe_auc(
                pooled[fitted][fit],
                a_is_agent[fit],
                pooled[tested][~fit],
                a_is_agent[~fit],
                penalty=protocol.penalty,
                floor=protocol.floor,
            )
            for fitted, tested in cells
        ]
    agent_first = {
        name: template.index("{agent}") < template.index("{patient}")
        for name, template in roles.constructions.items()
    }

    def relation(fitted: str, tested: str) -> str:
        if fitted == tested:
            return "within"
        return "same_order" if agent_first[fitted] == agent_first[tested] else "flipped_order"

    return [
        {"fitted": fitted, "tested": tested, "relation": relation(fitted, tested), "auc": auc}
        for (fitted, tested), auc in zip(cells, aucs.mean(axis=0), strict=True)
    ]
