"""cards/README.md: the studies, and how well their probabilities were calibrated."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from prespec.cards import charts
from prespec.cards.dossier import Dossier
from prespec.cards.drawing import plots, svg
from prespec.cards.drawing.axes import Frame, numeric_axis
from prespec.cards.drawing.svg import CHANCE, Chart, Key, Look, Panel
from prespec.cards.rendering import markdown
from prespec.cards.rows import Row
from prespec.cards.sections import scores
from prespec.cards.text import Markdown, joined, link, number, stacked, table
from prespec.plan.presentation import Bars
from prespec.verdict.scoring import CREDIT

Entry = dict[str, Any]  # plain JSON, so that it can be kept between refreshes
BASELINE = 0.25
BINS = 5
ORIGINS = {"own": "new", "transcribed": "transcribed"}


def entry(d: Dossier) -> Entry:
    """What the index needs of one study at one scale."""
    plan = d.plan
    return {
        "study": plan.study,
        "scale": plan.scale,
        "title": plan.title,
        "headline": d.headline,
        "score": scores.brier_sentence(d.verdict, bool(d.unrun)),
        "kinds": " and ".join(dict.fromkeys(run.kind for run in d.runs)) or "no runs yet",
        "rank": [
            plan.scale == "smoke",
            bool(plan.source),
            d.history.locks[0].frozen_at.timestamp(),
        ],
        "predictions": [
            {
                "name": name,
                "origin": ORIGINS[each.prediction.origin],
                "p": each.prediction.p,
                "credit": CREDIT.get(each.outcome),
                "brier": each.brier,
                "strict": each.strict_brier,
                "worst": each.worst_brier,
            }
            for name, each in d.verdict.predictions.items()
            if not each.post_hoc
        ],
    }


def index(entries: list[Entry]) -> dict[str, str]:
    """By path within cards/."""
    studies = defaultdict(list)
    for each in sorted(entries, key=lambda each: (each["study"], each["rank"])):
        studies[each["study"]].append(each)
    once: dict[tuple[str, str], Entry] = {}
    for study, scales in studies.items():
        for each in scales:
            for prediction in each["predictions"]:
                once.setdefault((study, prediction["name"]), prediction)
    by_origin = {o: found for o in ORIGINS.values() if (found := _of(list(once.values()), o))}
    drawn = {
        "calibration.svg": _calibration(by_origin),
        "brier.svg": _brier([each for scales in studies.values() for each in scales]),
    }
    files = {
        name: svg.sheet(chart, name.removesuffix(".svg")) for name, chart in drawn.items() if chart
    }
    listing = [(study, scales[0]["title"], _scales(scales)) for study, scales in studies.items()]
    readme = markdown("index", studies=listing, totals=_totals(by_origin), files=files)
    return {"README.md": readme, **files}


def _of(predictions: list[Entry], origin: str) -> list[Entry]:
    return [each for each in predictions if each["origin"] == origin]


def _scales(entries: list[Entry]) -> Markdown:
    rows = []
    for each in entries:
        folder = f"{each['study']}/{each['scale']}"
        pages = {"result": "RESULT.md", "plan": "PREREG.md", "report": "report.html"}
        rows.append(
            [
                stacked([link(each["scale"], f"{folder}/RESULT.md"), each["kinds"]]),
                stacked([Markdown(each["headline"]), Markdown(each["score"])]),
                joined((link(name, f"{folder}/{page}") for name, page in pages.items()), "<br>"),
            ]
        )
    return table(["Scale", "Verdict", "Read"], rows)


def _totals(by_origin: dict[str, list[Entry]]) -> Markdown:
    rows = []
    for origin, found in by_origin.items():
        resolved = [each for each in found if each["brier"] is not None]
        means = [
            number(fmean(each[key] for each in resolved), 3) if resolved else "none"
            for key in ("brier", "strict")
        ]
        worst = number(fmean(each["worst"] for each in found), 3)
        rows.append([origin, f"{len(resolved)} of {len(found)}", worst, *means])
    header = ["Predictions", "Resolved", "Worst-case Brier", "Mean Brier", "Without half credit"]
    return table(header, rows, "lr")


def _brier(entries: list[Entry]) -> Chart | None:
    rows: list[Row] = [
        {"at": f"{each['study']}, {each['scale']}", "origin": origin, "worst": prediction["worst"]}
        for origin in ORIGINS.values()
        for each in entries
        for prediction in _of(each["predictions"], origin)
    ]
    figure = Bars(kind="bars", x="at", y=["worst"], panels="origin", y_label="Brier score")
    return charts.bars(figure, rows, charts.Style([], {}), {"always saying 50%": BASELINE})


def _calibration(by_origin: dict[str, list[Entry]]) -> Chart | None:
    resolved = {o: [p for p in found if p["credit"] is not None] for o, found in by_origin.items()}
    panels = [_reliability(origin, found) for origin, found in resolved.items() if found]
    legend = [
        plots.marker_key("one prediction", Look(0, variant=1)),
        plots.line_key("share that held, and of how many", Look(1)),
        Key("perfect calibration", svg.line(0, 7, 26, 7, CHANCE, stroke_dasharray="4 3")),
    ]
    return Chart(panels, legend) if panels else None


def _reliability(origin: str, found: list[Entry]) -> Panel:
    brier = number(fmean(each["brier"] for each in found), 3)
    across = numeric_axis([0, 0.5, 1], "Stated probability")
    up = numeric_axis([0, 0.5, 1], "Outcome", pad=0.12)
    frame = Frame(across, up, f"{origin}: Brier {brier}, against {BASELINE} for guessing", 240)
    ends = (frame.x(0), frame.y(0), frame.x(1), frame.y(1))
    parts = [frame.draw(), svg.line(*ends, CHANCE, stroke_dasharray="4 3")]
    bins, piles = defaultdict(list), Counter[tuple[int, float]]()
    for each in found:
        bins[min(int(each["p"] * BINS), BINS - 1)].append(each)
        place = (round(each["p"] * 50), each["credit"])
        lift = min(piles[place], 6) * (3.5 if each["credit"] else -3.5)  # equal ones pile outwards
        piles[place] += 1
        parts.append(svg.marker(frame.x(each["p"]), frame.y(each["credit"]) - lift, Look(0, 1)))
    points = []
    for _, members in sorted(bins.items()):
        p, held = (fmean(each[key] for each in members) for key in ("p", "credit"))
        points.append(plots.Point(p, held, [held], number(p, 2)))
        parts.append(svg.text(frame.x(p) + 7, frame.y(held) + 15, str(len(members)), font_size=11))
    parts.append(plots.series_line(frame, plots.Series("held", Look(1), points)))
    return Panel("".join(parts), frame.height)
