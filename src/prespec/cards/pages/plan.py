"""PREREG.md: the plan as first frozen, then each amendment. It holds no result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from prespec.cards.blocks import Blocks, Bold, Code, Text, bullets, joined, paragraph, section
from prespec.cards.sections import amendments, controls, design, frame, searches
from prespec.cards.typography import number
from prespec.cards.view import PLAN, StudyView
from prespec.plan.schema import Plan
from prespec.registry.formats import Lock
from prespec.wording import counted, listed

HOW_IT_RUNS = {"arguments", "collect", "outputs", "time_limit", "nodes"}


def plan_page(view: StudyView) -> Blocks:
    lock, *later = view.history.locks
    plan = lock.plan
    yield from frame.opening(view, f"Pre-registration: {plan.title}", PLAN)
    amended = view.link(counted(len(later), "amendment"), PLAN, "Amendments")
    source = view.identifying(plan.source or "")
    yield from paragraph(
        ("This is the plan as first frozen, in lock ", amendments.dated(view, lock), "."),
        f"Its seeds are drawn from round {lock.beacon:,} of a beacon." if lock.beacon else "",
        ("It has ", amended, ".") if later else "",
        source and f"This scale is imported, so its figures were known by then. Source: {source}",
    )
    yield from controls.timing(view)
    yield from section("Question", paragraph(plan.question))
    yield from section("Arms", design.arms(view, plan), bullets(_factor(plan)))
    yield from section("Searches", searches.declared(plan))
    yield from section("Predictions", _predictions(view, plan))
    if plan.gates:
        role = "A gate flags arms or voids the predictions that it names. It never removes an arm."
        yield from section("Gates", design.gates(plan), paragraph(role))
    yield from section("Constants", bullets(_constants(plan)))
    yield from section("Comparisons", bullets(_comparisons(plan)))
    yield from section("Evidence", bullets(_evidence(plan)))
    yield from section("Settings", _settings(plan) if plan.is_runnable else ())
    inputs = ((Code(path), f", digest {number(digest)}") for path, digest in lock.inputs.items())
    yield from section("Data", design.data(plan, lock.data), bullets(inputs))
    yield from section("Pilots", bullets([*view.plan.pilots, *_earlier_runs(lock)]))
    yield from section("Amendments", amendments.amendments(view))


def _code(names: Iterable[str]) -> Text:
    return joined(map(Code, names))


def _factor(plan: Plan) -> Iterator[Text]:
    if plan.factor:
        rule = ": an arm may differ from its parent in nothing else, unless that is declared."
        yield ("The factor is ", _code(plan.factor), rule)
    if plan.grid:
        yield ("The grid is ", joined(design.setting(*each) for each in plan.grid.items()), ".")
    for name, arm in plan.arms.items():
        for key, reason in arm.unshared.items():
            yield ("Not shared by ", Bold(name), ": ", Code(key), f". {reason}")
    for name, members in plan.groups.items():
        yield ("The group ", Code(name), " is ", joined(members), ".")


def _predictions(view: StudyView, plan: Plan) -> Blocks:
    if plan.predictions:
        yield from design.predictions(view, plan)
        yield from paragraph(
            "Only the claim is scored; its sentence is a caption.",
            "A claim of several lines is true when all of them hold.",
            f"Intervals are at {100 * plan.confidence:g}% confidence.",
            "Noise is pooled over the arms." if plan.pooled_noise else "",
        )
    yield from bullets(
        ("The family ", Code(name), " is corrected together, by Holm's method: ", joined(of), ".")
        for name, of in plan.families.items()
    )
    yield from design.forecasts(view, plan)
    if ranking := plan.ranking:
        first = "highest" if ranking.higher_is_better else "lowest"
        order = (f", {first} first: ", joined(ranking.order), ".")
        yield from paragraph(("The predicted order on ", Code(ranking.result), order))


def _earlier_runs(lock: Lock) -> Iterator[str]:
    arms = defaultdict(list)
    for each in lock.earlier:
        arms[each.where, each.same_seed].append(each.arm)
    for (where, same_seed), found in arms.items():
        seeds = "the same seeds" if same_seed else "other seeds"
        yield f"Already run in {where}, on {seeds}: {listed(found)}."


def _constants(plan: Plan) -> Iterator[Text]:
    for name, value in plan.references.items():
        yield design.setting(f"ref.{name}", value)
    for name, value in plan.seed_band.items():
        yield ("Expected standard deviation over seeds: ", design.setting(name, value))


def _comparisons(plan: Plan) -> Iterator[Text]:
    for gap in plan.gaps:
        yield joined([(f"{gap.start} → {gap.end}, on ", Code(gap.result)), gap.prices], ": ")
    for name, each in plan.ablations.items():
        what = f" is switched off in {each.arm} at inference, and set beside {each.without}, on "
        yield (Code(name), what, Code(each.result), f". {each.says}")


def _evidence(plan: Plan) -> Iterator[Text]:
    yield ("Every run must report ", _code(plan.results), ".")
    for name, arm in plan.arms.items():
        if own := [result for result in arm.results if result not in plan.results]:
            yield ("Runs of ", Bold(name), " must also report ", _code(own), ".")
    demands = {
        "It must log the curves": plan.curves,
        "It must leave the files": plan.files,
        "About the whole study:": plan.study_results,
        "About pairs of arms:": plan.pair_results,
        "Always counted as inputs:": plan.inputs,
        "Never counted as inputs:": plan.not_inputs,
    }
    yield from ((f"{what} ", _code(names), ".") for what, names in demands.items() if names)


def _settings(plan: Plan) -> Blocks:
    program = Code(plan.entry or " ".join(plan.command or ()))
    threads = counted(plan.threads, "thread")
    processes = f" in {plan.processes} processes" if plan.processes > 1 else ""
    compared = (", then compared by ", Code(plan.compare)) if plan.compare else ""
    runs = counted(len(plan.runs), "run")
    yield from paragraph((f"{runs} of ", program, f", each on {threads}{processes}", compared, "."))
    yield from bullets(design.settings(plan.config))
    how = plan.model_dump(include=HOW_IT_RUNS, exclude_defaults=True)
    yield from section("How it is run and read", bullets(design.settings(how)), level=3)
