"""An arm's card: a model card where it trained a model, and a short form where it did not."""

from collections.abc import Iterator

from prespec.cards import prose
from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Equation,
    Text,
    bullets,
    link,
    listed,
    paragraph,
    section,
    sentences,
)
from prespec.cards.figures.study import Figure
from prespec.cards.pages import details
from prespec.cards.pages.loading import Export, loading, reproduction
from prespec.cards.sections import (
    arms,
    controls,
    design,
    figures,
    frame,
    gaps,
    gates,
    runs,
    searches,
    verdict,
)
from prespec.cards.typography import number
from prespec.cards.view import DETAILS, PLAN, RESULT, RUNS, StudyView, runs_heading
from prespec.registry.formats import ModelInfo, Record
from prespec.verdict.scoring import brier_sentence
from prespec.wording import counted

OTHER_RUNS = {
    "attempt": "failed attempt",
    "superseded": "superseded run",
    "replication": "replication",
}


def described_run(view: StudyView, arm: str) -> Record | None:
    """The arm's first seed that has weights, or else its first."""
    found = view.history.runs(arm)
    return next((run for run in found if run.model), found[0] if found else None)


def arm_page(
    view: StudyView, arm: str, run: Record | None, drawn: list[Figure], export: Export | None = None
) -> Blocks:
    model = run.model if run else None
    yield from frame.opening(view, f"{view.plan.study}: {arm}")
    yield from _opening(view, arm, run)
    if drawn:
        yield from figures.captioned(view, drawn[0], titled=True)
    yield from frame.terms(view)
    if model or view.plan.ranking:
        yield from _about_the_models(view)
    yield from section("Caveats", bullets(_caveats(view, arm, bool(model))))
    if model:
        default = "Research: repeating this study and examining what it trained."
        yield from section("Intended use", view.prose(view.card.model.intended_use or default))

    yield from section("The ladder", frame.shortened(view, arms.ladder(view, arm)))
    yield from section("This model" if model else "Results", _results(view, arm, run))
    yield from figures.shown(view, drawn[1:])
    priced = gaps.gaps_table(view, arm, in_nats=False)
    yield from section(gaps.heading(view), frame.shortened(view, priced))
    yield from section("Ablation against training without", gaps.ablations(view, arm))
    yield from section("Search", searches.winners(view, arm))

    if run and model:
        yield from section("Data", _data(view, run))
    if not view.plan.source:
        yield from section("Protocol", _protocol(view, arm))
    if run and model:
        yield from section("Loading the model", loading(view, run, model, export))
    if not view.plan.source:
        yield from section("Reproduction", reproduction(view, arm, run))
    if run:
        listing = [(name, file.bytes, file.sha256) for name, file in run.files.items()]
        yield from section("Files", runs.files(listing), _code(view, model, export))
    yield from frame.citation(view)


def exported_details(view: StudyView, arm: str, run: Record, export: Export) -> Blocks:
    """What an arm's card links to, for a card that has left its workspace."""
    yield from frame.opening(view, f"Details of {view.plan.study}: {arm}")
    further = arms.results_table(view, arm, arms.further_results(view, arm))
    yield from section("Further results", further)
    yield from section(gaps.heading(view), gaps.gaps_table(view))
    yield from section("Gates", gates.gates(view, arm))
    yield from section("Controls", controls.in_full(view))
    yield from section("Settings", details.settings(view))
    yield from section("Data", design.data(view.plan, run.data))
    yield from section(details.CODE, runs.files(export.code, len(export.code)))
    yield from section("Runs", runs.of_arm(view, arm))
    yield from section("Superseded runs", runs.superseded(view, arm))
    yield from section("Failed attempts", runs.attempts(view, arm))
    yield from section("Replications", runs.replications(view, arm))


def _opening(view: StudyView, arm: str, run: Record | None) -> Blocks:
    plan, planned, about = view.plan, view.plan.arms[arm], view.card.model
    has_summary = about.summary and run and run.model
    yield from view.prose(about.summary) if has_summary else paragraph(plan.question)
    parent = (", derived from ", view.arm(planned.parent)) if planned.parent else ""
    study = (" in the study “", view.link(plan.title, RESULT), "”")
    yield from paragraph(
        (f"This is one of {counted(len(plan.arms), 'arm')}", study, parent, "."),
        planned.about and Bold(planned.about),
    )
    headline = plan.results[0]
    score = brier_sentence(view.verdict) if view.verdict.at_stake else ""
    value = Bold(view.cell(view.read(arm, headline)))
    own = (f"{view.label(headline)}: ", value, f" ({arms.kind_of(view, arm)})")
    overall = sentences(prose.run_together(prose.parse(view.headline)), score)
    yield from bullets([own, overall and ("The study: ", overall)])
    yield from verdict.flags(verdict.flag_texts(view, arm))
    if run and view.history.role(run) != "counted":
        warning = Bold("These weights are from a replication,")
        yield from paragraph(warning, "not from the counted run that the study's tables give.")


def _about_the_models(view: StudyView) -> Blocks:
    about = view.card.model
    equation = [Equation(about.equation)] if about.equation else []
    for heading, words in (about.sections or {"The model": ""}).items():
        yield from section(heading, equation, view.prose(words))
        equation = []


def _caveats(view: StudyView, arm: str, has_model: bool) -> Iterator[Text]:
    if has_model or view.plan.ranking:
        yield from map(view.inline, view.card.model.caveats)
    yield from map(view.inline, view.card.limits)
    if len(view.history.runs(arm)) == 1:
        yield "There is one seed, so nothing here says how much these figures vary between runs."
    if has_model:
        yield "The model was measured on no other data."


def _results(view: StudyView, arm: str, run: Record | None) -> Blocks:
    if run and run.model:
        size = f"{number(run.model.parameters)} parameters, for the task "
        which = f". The files and metadata on this card are those of seed {run.seed}, record "
        yield from paragraph((size, Code(run.model.task), which, view.cite(run.id, [run]), "."))
    yield from arms.results_table(view, arm, view.columns)
    further = arms.further_results(view, arm)
    more = _details(view, counted(len(further), "further result"), details.further_heading(arm))
    yield from paragraph(
        run and run.source and f"Source: {view.identifying(run.source)}" or "",
        "" if view.plan.ranking else arms.how_to_read(view, briefly=True),
        ("It has ", more, ".") if further else "",
    )


def _details(view: StudyView, words: str, heading: str = "") -> Text:
    """An exported card has a page of details of its own beside it."""
    return link(words, DETAILS) if view.folder is None else view.link(words, DETAILS, heading)


def _code(view: StudyView, model: ModelInfo | None, export: Export | None) -> Blocks:
    if model and (export.code if export else model.code):
        closure = _details(view, "the model's import closure", details.CODE)
        yield from paragraph(("An export's ", Code("code/"), " holds ", closure, ", and no more."))


def _data(view: StudyView, run: Record) -> Blocks:
    yield from view.prose(view.card.model.data)
    yield from design.data(view.plan, run.data, with_recipes=False)
    if not (view.card.model.data or run.data):
        yield from paragraph("The study's own code chose the data.")


def _protocol(view: StudyView, arm: str) -> Blocks:
    own, lock = design.own_settings(view.plan, arm), Code(view.history.lock.digest[:12])
    yield from bullets(
        [
            own and ("Its own settings: ", own, "."),
            ("The details list ", _details(view, "every setting, gate and control"), "."),
            "" if view.plan.ranking else arms.budget(view),
            _on_record(view, arm),
            _compute(view, arm),
            ("The ", view.link("frozen plan", PLAN), " is lock ", lock, "."),
        ]
    )
    yield from controls.timing(view)


def _on_record(view: StudyView, arm: str) -> Text:
    kept = [view.link(counted(len(view.history.runs(arm)), "counted run"), RUNS, runs_heading(arm))]
    for role, noun in OTHER_RUNS.items():
        if found := runs.in_role(view, role, arm):
            kept.append(view.link(counted(len(found), noun), RUNS, f"{noun}s"))
    return ("On record: ", listed(kept), ".")


def _compute(view: StudyView, arm: str) -> Text:
    found = view.history.runs(arm)
    if not (spent := runs.time(found)):
        return ""
    machine = runs.hardware(found[0])
    where = machine and (" (", machine, ")")
    return (f"It took {spent} of the study's {runs.time(view.runs)}", where, ".")
