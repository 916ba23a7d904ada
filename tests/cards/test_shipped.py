"""The cards of the recorded studies are short, and in the order that a reader needs."""

from functools import cache
from pathlib import Path

import pytest
from card_reader import Page

from prespec.cards.site import scale_files
from prespec.cards.view import load_view
from prespec.plan.workspace import Workspace

WORKSPACE = Workspace(Path(__file__).parents[2])
FIRST_SCREEN = 250  # words
every_scale = pytest.mark.parametrize(("study", "scale"), WORKSPACE.frozen())


@cache
def rendered(study, scale):
    view = load_view(WORKSPACE, study, scale)
    files = scale_files(view)
    return view, {name: Page(file.text()) for name, file in files.items() if name.endswith(".md")}


@every_scale
def test_a_result_has_at_most_2500_words_and_an_arms_card_1500(study, scale):
    view, pages = rendered(study, scale)
    assert pages["RESULT.md"].words <= 2500
    assert max(pages[f"{arm}.md"].words for arm in view.plan.arms) <= 1500


@every_scale
def test_the_first_screen_has_the_question_the_answer_the_flags_and_a_figure(study, scale):
    view, pages = rendered(study, scale)
    opening, figure, _ = pages["RESULT.md"].text.partition("[figure]")
    assert figure
    assert len(opening.split()) <= FIRST_SCREEN
    assert view.plan.question in opening
    assert view.card.headline.split("**")[1] in opening
    assert all(flag.text in opening for flag in view.flags)


@every_scale
def test_terms_come_before_any_table_and_limits_before_the_evidence(study, scale):
    view, pages = rendered(study, scale)
    headings = pages["RESULT.md"].headings
    assert headings[:2] == ["Verdict", "Terms"]
    assert headings.index("Limits") <= 5
    for card in (pages[f"{arm}.md"] for arm in view.plan.arms):
        assert card.headings[0] == "Terms"
        assert card.text.index("Caveats") < card.text.index(" ".join(card.rows[0]))


@every_scale
def test_every_record_has_its_entry_and_every_declared_figure_is_shown_or_named(study, scale):
    view, pages = rendered(study, scale)
    links = pages["RUNS.md"].links
    assert all(f"../../../registry/{study}/{scale}/{r.path}" in links for r in view.history.records)
    both = pages["RESULT.md"].text + pages["DETAILS.md"].text
    assert all(figure.title in both for figure in view.card.figures.values())
