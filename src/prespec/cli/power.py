"""The part of `prespec check` that says what a plan can detect, and what it would need."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any

import click

from prespec.cli.terminal import print_table
from prespec.errors import BadInput, unknown
from prespec.plan.schema import Plan
from prespec.verdict.gaps import planned_gaps
from prespec.verdict.intervals import percent
from prespec.verdict.power import POWER, Expected, Test, gap_test, planned_tests
from prespec.wording import counted, number

POSITIVE = click.FloatRange(0, math.inf, min_open=True, max_open=True)
OPTIONS = [
    click.option(
        "--effect",
        type=POSITIVE,
        help="How far inside each test's boundary the truth lies. Default: each one's `effect`.",
    ),
    click.option(
        "--sd", multiple=True, metavar="RESULT=SD", help="Over seeds. Default: `seed_band`."
    ),
    click.option(
        "--items", type=click.IntRange(2), help="How many test items, or clusters, there will be."
    ),
    click.option(
        "--item-sd", type=POSITIVE, help="The tested difference's SD over those items or clusters."
    ),
    click.option(
        "--typical", multiple=True, metavar="RESULT=VALUE", help="For tests of ratios and logs."
    ),
]


def power_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def print_power(
    plan: Plan,
    effect: float | None,
    sd: Iterable[str],
    items: int | None,
    item_sd: float | None,
    typical: Iterable[str],
) -> None:
    if items and not item_sd:
        raise BadInput("--items needs --item-sd, the tested difference's SD over the items")
    of_arms = {result: None for arm in plan.arms.values() for result in arm.results}
    results = [*of_arms, *plan.study_results, *plan.pair_results]
    bands = plan.seed_band | _by_result("--sd", sd, results)
    expected = Expected(bands, _by_result("--typical", typical, results), item_sd, items)
    for result, band in bands.items():
        if result in of_arms:
            click.echo(_gap_line(plan, result, band))
    rows, unplanned = [], []
    for name, prediction in plan.predictions.items():
        for test in planned_tests(plan, name, expected):
            if isinstance(test, str):
                unplanned.append(f"{name} has no power to show: {test}.")
            else:
                rows.append([name, test.text, *_figures(test, effect or prediction.effect)])
    if rows:
        click.echo()
    wanted = f"{percent(POWER)} power"
    print_table(
        ["Test", "Of", "Effect", "Power", f"Effect for {wanted}", f"Size for {wanted}"], rows
    )
    for line in dict.fromkeys(unplanned):
        click.echo(line)


def _gap_line(plan: Plan, result: str, band: float) -> str:
    among = len(planned_gaps(plan))
    test = gap_test(plan, band, result, among)
    if (gap := test.detectable()) is None:
        cause = "one seed" if band else "seeds that change nothing"
        return f"{result}: with {cause}, no gap can be told from noise."
    corrected = f" corrected for {among} gaps" if among > 1 else ""
    return (
        f"{result}: with a seed band of {number(band)}, {test.seeds[0][1]} seeds detect a gap of "
        f"{number(gap)} or more ({percent(plan.confidence)} interval{corrected}, "
        f"{percent(POWER)} power)."
    )


def _figures(test: Test, effect: float | None) -> list[str]:
    """With no effect stated, a test with two bounds is planned for a truth midway."""
    least = test.detectable()
    detects = "none" if least is None else number(least)
    effect = min(effect or math.inf, test.width / 2)
    if not 0 < effect < math.inf:
        return ["not stated", "", detects, "give `effect` or --effect"]
    sizes = []
    if any(variance for variance, _ in test.seeds) and (seeds := test.seeds_needed(effect)):
        sizes.append(counted(seeds, "seed"))
    if test.item_sd and (items := test.items_needed(effect)):
        sizes.append(counted(items, "item"))
    power = test.power(effect)
    stands = "no noise estimate" if power is None else f"{power:.0%}"
    return [number(effect), stands, detects, " or ".join(sizes) or "out of reach"]


def _by_result(option: str, given: Iterable[str], results: Collection[str]) -> dict[str, float]:
    found = {}
    for text in given:
        result, _, value = text.partition("=")
        if result not in results:
            raise BadInput(f"{option} {text}: {unknown('result', result, results)}")
        try:
            found[result] = float(value)
        except ValueError:
            found[result] = math.nan
        if not 0 < found[result] < math.inf:
            raise BadInput(f"{option} {text}: expected a number above zero, as in {result}=0.01")
    return found
