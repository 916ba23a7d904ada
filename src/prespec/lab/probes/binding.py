"""The binding battery: does a sentence's code say who acts, or only who is named first?

A probe is fitted on one construction and tested on another that names the two nouns in the
opposite order, with the same nouns and new verbs. The words are model-written.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

import numpy as np

from prespec.lab.probes.linear import probe_auc

Embed = Callable[[Sequence[str]], np.ndarray]  # sentences -> [sentences, size]

AGENT_FIRST = (
    "The {agent} {verb} the {patient}.",
    "It was the {agent} that {verb} the {patient}.",
)
PATIENT_FIRST = (
    "The {patient} was {verb} by the {agent}.",
    "It was the {patient} that the {agent} {verb}.",
)
NOUNS = (  # the first of each pair is its focal noun
    ("farmer", "soldier"),
    ("judge", "teacher"),
    ("child", "officer"),
    ("worker", "minister"),
    ("woman", "agent"),
    ("citizen", "leader"),
    ("doctor", "student"),
    ("man", "friend"),
)
FIT_VERBS = ("helped", "called", "followed", "paid", "supported", "found", "asked", "protected")
TEST_VERBS = ("served", "met", "joined", "opposed", "received", "heard", "moved", "trusted")


@dataclass(frozen=True)
class Binding:
    surf_x: float
    """Mean AUC for "the focal noun comes first"."""
    role_x_flip: float
    """Mean AUC for "the focal noun is the agent". Below 0.5, the probe followed position."""


def binding(embed: Embed) -> Binding:
    """Run the battery. The two figures are one measurement seen twice: they sum to 1."""
    constructions = AGENT_FIRST + PATIENT_FIRST
    fit = {c: _items(embed, c, FIT_VERBS) for c in constructions}
    test = {c: _items(embed, c, TEST_VERBS) for c in constructions}
    crossings = [*product(AGENT_FIRST, PATIENT_FIRST), *product(PATIENT_FIRST, AGENT_FIRST)]

    def mean_auc(label: str) -> float:
        return fmean(
            probe_auc(fit[a]["z"], fit[a][label], test[b]["z"], test[b][label], floor=1e-4)
            for a, b in crossings
        )

    return Binding(surf_x=mean_auc("focal_is_first"), role_x_flip=mean_auc("focal_is_agent"))


def _items(embed: Embed, construction: str, verbs: Sequence[str]) -> dict[str, np.ndarray]:
    sentences = [
        construction.format(agent=agent, verb=verb, patient=patient)
        for verb, (focal, other) in product(verbs, NOUNS)
        for agent, patient in ((focal, other), (other, focal))
    ]
    is_agent = np.arange(len(sentences)) % 2 == 0
    is_first = is_agent if construction in AGENT_FIRST else ~is_agent
    return {"z": embed(sentences), "focal_is_agent": is_agent, "focal_is_first": is_first}
