"""How each arm's settings were searched for, and at what cost."""

from collections import defaultdict

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Text,
    joined,
    listed,
    paragraph,
    section,
    stacked,
    table,
)
from prespec.cards.sections.design import setting, settings
from prespec.cards.sections.runs import time
from prespec.cards.view import StudyView
from prespec.plan.schema import Plan
from prespec.registry.searches import Candidate, SearchResult
from prespec.wording import MISSING, counted


def declared(plan: Plan) -> Blocks:
    """A row for all the searches that are alike."""
    alike = defaultdict(list)
    for name, search in plan.searches.items():
        over = stacked(*(setting(key, levels) for key, levels in search.over.items()))
        seeds = listed(map(str, search.seeds))
        alike[over, Code(search.by), seeds, joined(settings(search.config))].append(name)
    rows = [[listed(names), *cells] for cells, names in alike.items()]
    yield from table(["A search each for", "Over", "Chosen by", "Seeds", "Overrides"], rows)


def winners(view: StudyView, arm: str = "") -> Blocks:
    found = [each for each in view.searches if not arm or arm in each.arms]
    if not found:
        return
    rows = []
    for each in found:
        runs = [run for candidate in each.candidates for run in candidate.runs]
        winner = _settings(each.winner) if each.winner else "none yet"
        edge = "at the edge of its range" if each.at_edge else ""
        value = _value(view, each, each.winner) if each.winner else ""
        rows.append([listed(map(view.arm, each.arms)), stacked(winner, edge), value, time(runs)])
    criteria = list(dict.fromkeys(each.search.by for each in found))
    yield from table(["Search for", "Winner", joined(map(Code, criteria)), "Time"], rows, "llr")
    if arm:
        yield from paragraph(("Its search had ", _budget(found[0]), "."))
        return
    budgets = list(dict.fromkeys(map(_budget, view.searches)))
    yield from paragraph(
        ("Each search has a budget of ", listed(budgets), ".")
        if len(budgets) == 1
        else (Bold("The searches' budgets differ:"), " ", listed(budgets), "."),
        "Searches use seeds of their own, and no claim reads their runs.",
    )


def _budget(found: SearchResult) -> Text:
    seeds = counted(len(found.search.seeds), "seed")
    overrides = joined(settings(found.search.config))
    each = f"{counted(len(found.candidates), 'candidate')} on {seeds}"
    return (each, " with ", overrides) if overrides else each


def candidates(view: StudyView) -> Blocks:
    for each in view.searches:
        rows = [
            [
                _settings(candidate),
                _value(view, each, candidate),
                joined(view.cite(str(run.seed), [run]) for run in candidate.runs),
                "winner" if candidate is each.winner else "",
            ]
            for candidate in each.candidates
        ]
        header = ["Candidate", view.label(each.search.result), "Seeds", "Outcome"]
        yield from section(f"Search {each.name}", table(header, rows, "lrl"), level=3)


def _settings(candidate: Candidate) -> Text:
    return joined(setting(key, value) for key, value in candidate.settings.items())


def _value(view: StudyView, found: SearchResult, candidate: Candidate) -> Text:
    if candidate.value is None:
        return "diverged" if candidate.diverged else MISSING
    return view.cite(view.shown(candidate.value, found.search.result), candidate.runs)
