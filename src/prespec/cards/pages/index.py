"""The front page: each study's verdict at its main scale, and calibration across the studies."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from prespec.cards import prose
from prespec.cards.blocks import (
    Blocks,
    Bold,
    Heading,
    Link,
    Navigation,
    Picture,
    Text,
    bullets,
    paragraph,
    section,
    sentences,
    stacked,
    table,
)
from prespec.cards.figures import skill
from prespec.cards.figures.chart import Chart
from prespec.cards.sections import verdict
from prespec.cards.sections.frame import PAGES
from prespec.cards.typography import number
from prespec.cards.view import RESULT, StudyView
from prespec.verdict import calibration
from prespec.verdict.scoring import brier_sentence

Entry = dict[str, Any]  # plain JSON, so that it can be kept between refreshes
ORIGINS = {"own": "new", "transcribed": "transcribed"}
TITLES = {"calibration.svg": "Outcome against stated probability", "brier.svg": "Scale by scale"}


def entry(view: StudyView, is_default: bool) -> Entry:
    """What the index needs of one study at one scale."""
    plan = view.plan
    is_minor = [plan.scale == "smoke", bool(plan.source)]
    frozen_at = view.history.locks[0].frozen_at.timestamp()
    return {
        "study": plan.study,
        "scale": plan.scale,
        "title": plan.title,
        "answer": view.headline or [[verdict.found(view)]],
        "score": brier_sentence(view.verdict),
        "flags": verdict.flag_texts(view),
        "kinds": " and ".join(dict.fromkeys(run.kind for run in view.runs)) or "no runs yet",
        "prominence": [not view.runs, *is_minor, not is_default, frozen_at],
        "seniority": [*is_minor, frozen_at],
        "predictions": calibration.terms(view.verdict),
    }


def index_page(entries: list[Entry], charts: dict[str, Chart]) -> Blocks:
    yield Heading("Studies", 1)
    yield from paragraph("Every page here is generated from the locks and run records.")
    for main, *others in _by_study(entries, "prominence"):
        yield Heading(f"{main['study']}: {main['title']}")
        yield from prose.parse(_answer(main))
        yield from paragraph(Bold(main["score"]), f"Scale {main['scale']}, {main['kinds']}.")
        yield from verdict.flags(main["flags"])
        yield Navigation(tuple(Link(name, _path(main, page)) for name, page in PAGES.items()))
        yield from table(["Other scale", "Verdict"], map(_row, others))
    yield from section("Calibration", _calibration(entries, charts))


def index_charts(entries: list[Entry]) -> dict[str, Chart]:
    """By their files' names."""
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for each in (each for scales in _by_study(entries, "prominence") for each in scales):
        for origin, totals in _totals(each["predictions"].values()).items():
            if totals.resolved:
                scores[origin][f"{each['study']}, {each['scale']}"] = totals.worst
    pairs = {origin: totals.pairs for origin, totals in _totals(_each_once(entries)).items()}
    charts = {"calibration.svg": skill.calibration(pairs), "brier.svg": skill.brier(scores)}
    return {name: chart for name, chart in charts.items() if chart}


def _by_study(entries: list[Entry], order: str) -> list[list[Entry]]:
    studies = defaultdict(list)
    for each in sorted(entries, key=lambda each: (each["study"], each[order])):
        studies[each["study"]].append(each)
    return list(studies.values())


def _answer(each: Entry) -> list[str | tuple[Text]]:
    """JSON has turned its tuples into lists."""
    return [part if isinstance(part, str) else (part[0],) for part in each["answer"]]


def _path(each: Entry, page: str) -> str:
    return f"{each['study']}/{each['scale']}/{page}"


def _row(each: Entry) -> list[Text]:
    scale = Link(each["scale"], _path(each, RESULT))
    flags = (sentences(Bold("Flag:"), text) for text in each["flags"])
    answer = prose.run_together(prose.parse(_answer(each)))
    return [stacked(scale, each["kinds"]), stacked(answer, Bold(each["score"]), *flags)]


def _each_once(entries: list[Entry]) -> list[Entry]:
    """Each study's predictions, at the first scale that froze them."""
    once: dict[tuple[str, str], Entry] = {}
    for each in (each for scales in _by_study(entries, "seniority") for each in scales):
        for name, term in each["predictions"].items():
            once.setdefault((each["study"], name), term)
    return list(once.values())


def _totals(terms: Iterable[Entry]) -> dict[str, calibration.Totals]:
    by_origin = defaultdict(list)
    for term in terms:
        by_origin[term["origin"]].append(term)
    return {name: calibration.totals(by_origin[o]) for o, name in ORIGINS.items() if o in by_origin}


def _calibration(entries: list[Entry], charts: dict[str, Chart]) -> Blocks:
    by_origin = _totals(_each_once(entries))
    if not by_origin:
        return
    yield from paragraph(
        "A Brier score is the mean of (p − outcome)². Lower is better, and always saying 50%",
        "scores 0.25. New predictions were frozen here before their runs. Transcribed ones were",
        "copied from a source that already gives their outcomes, so the two are never pooled.",
    )
    rows = [
        [origin, f"{each.resolved} of {each.total}"]
        + ["none" if v is None else number(v, 3) for v in (each.worst, each.mean, each.strict)]
        for origin, each in by_origin.items()
    ]
    header = ["Predictions", "Resolved", "Worst-case Brier", "Mean Brier", "Without half credit"]
    yield from table(header, rows, "lr")
    skills = {origin: calibration.skill(each.pairs) for origin, each in by_origin.items()}
    yield from bullets(
        (Bold(f"{o.capitalize()}:"), f" {s.sentence}") for o, s in skills.items() if s
    )
    yield from paragraph(
        "The same prediction at several scales is not several predictions. It counts once here, at",
        "the first scale that froze it; an imported scale or smoke counts only for a prediction",
        "that no other has. Predictions of one study share their runs, so are not independent.",
    )
    for name, chart in charts.items():
        yield Heading(TITLES[name], 3)
        yield Picture(name.removesuffix(".svg"), TITLES[name], name)
        yield from paragraph(chart.guide)
