"""Prose that names results, as in "the loss fell to ${long.loss | .2f}", so none is retyped."""

import re
from dataclasses import dataclass
from typing import Any

from prespec.errors import BadInput
from prespec.plan.claims import parse_claim
from prespec.plan.schema import Plan
from prespec.registry.history import History
from prespec.verdict.evaluate import Evaluation, evaluate
from prespec.wording import number

PLACEHOLDER = re.compile(r"\$\{([^{}|]+)(?:\|([^{}]*))?\}")
NUMBER_FORMAT = re.compile(r"\+?,?(\.\d{1,2})?[efg%]?")


@dataclass(frozen=True)
class Figure:
    text: str  # the formatted value, or "missing"
    evaluation: Evaluation


def fill(history: History, prose: str) -> list[str | Figure]:
    """The author's words and the figures between them, in order."""
    check_prose(history.plan, prose)
    parts: list[str | Figure] = []
    end = 0
    for found in PLACEHOLDER.finditer(prose):
        evaluation = evaluate(history, found[1].strip())
        figure = Figure(_show(evaluation.value, (found[2] or "").strip()), evaluation)
        parts += [prose[end : found.start()], figure]
        end = found.end()
    return [*parts, prose[end:]]


def check_prose(plan: Plan, prose: str) -> None:
    for found in PLACEHOLDER.finditer(prose):
        try:
            parse_claim(found[1].strip(), plan)
            if not NUMBER_FORMAT.fullmatch((found[2] or "").strip()):
                raise BadInput("a format looks like .2f, +.1%, ,.0f or .3g")
        except BadInput as error:
            raise BadInput(f"registry/{plan.study}/study.yaml: {found[0]}: {error}") from None


def _show(value: Any, number_format: str) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_show(item, number_format) for item in value)}]"
    if isinstance(value, str):
        return value
    is_number = value is not None and not isinstance(value, bool)
    return format(value, number_format) if number_format and is_number else number(value)
