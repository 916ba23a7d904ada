"""What a plan's `families`, `pooled_noise` and `effect` must satisfy."""

import ast

from prespec.errors import unknown
from prespec.plan.claims import parse_claim
from prespec.plan.functions import FUNCTIONS, called
from prespec.plan.schema import Plan
from prespec.plan.source import Misplaced


def family_of(plan: Plan, prediction: str) -> str:
    return next((name for name, members in plan.families.items() if prediction in members), "")


def check_statistics(plan: Plan) -> None:
    """The claims themselves must have been checked."""
    for family, members in plan.families.items():
        for index, name in enumerate(members):
            if cause := _why_no_member(plan, family, name):
                raise Misplaced(("families", family, index), cause)
    results = {result: None for arm in plan.arms.values() for result in arm.results}
    for result in plan.pooled_noise:
        if result not in results:
            raise Misplaced(("pooled_noise", result), unknown("result", result, results))
    for name, prediction in plan.predictions.items():
        nodes = (n for text in prediction.clauses for n in ast.walk(parse_claim(text, plan).tree))
        if prediction.effect and not any(
            f.is_statistical for f in filter(None, map(called, nodes))
        ):
            cause = "an effect sets the power of a test, so the claim needs significant(...)"
            raise Misplaced(("predictions", name, "effect"), cause)


def _why_no_member(plan: Plan, family: str, name: str) -> str:
    if name not in plan.predictions:
        return unknown("prediction", name, plan.predictions)
    if (first := family_of(plan, name)) != family:
        return f"{name} is already in the family {first}; a prediction may be in only one"
    functions = [called(parse_claim(text, plan).tree) for text in plan.predictions[name].clauses]
    if functions != [FUNCTIONS["significant"]]:
        return f"a family corrects tests, so the whole claim of {name} must be one significant(...)"
    return ""
