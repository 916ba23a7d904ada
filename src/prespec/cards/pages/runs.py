"""RUNS.md: every record. Each number on the other pages links here."""

from prespec.cards.blocks import Blocks, bullets, paragraph, section, table
from prespec.cards.sections import frame, runs
from prespec.cards.typography import when
from prespec.cards.view import RUNS, StudyView, record_heading, runs_heading
from prespec.registry.trials import trials


def runs_page(view: StudyView) -> Blocks:
    return frame.with_contents(view, f"Runs: {view.plan.title}", RUNS, _body(view))


def _body(view: StudyView) -> Blocks:
    total = runs.time(view.runs)
    by_arm = [section(runs_heading(a), runs.of_arm(view, a), level=3) for a in view.plan.arms]
    whole = section("The whole study", runs.about_study(view), level=3)
    yield from section("Counted runs", paragraph(total and f"They took {total}."), *by_arm, whole)
    yield from section("Superseded runs", runs.superseded(view))
    yield from section("Failed attempts", runs.attempts(view))
    lines = bullets(repeat.line for repeat in view.repeats)
    yield from section("Replications", lines, runs.replications(view))
    yield from section("Trials", _trials(view))
    yield from section(
        "Records",
        paragraph(f"Their files are in registry/{view.plan.study}/{view.plan.scale}/.")
        if view.history.records
        else (),
        *(
            section(record_heading(record), runs.in_full(view, record), level=3)
            for record in view.history.records
        ),
    )


def _trials(view: StudyView) -> Blocks:
    if found := trials(view.history):
        why = "A trial is a pilot: it may have shaped the plan, and it counts for nothing."
        yield from paragraph(why)
        yield from table(["Trial", "Started"], ([t.key.label, when(t.started)] for t in found))
