"""What several pages share: the way to the others, and the author's terms, limits and citation."""

from collections.abc import Iterable
from dataclasses import replace

from prespec.cards.blocks import (
    Block,
    Blocks,
    Bold,
    Heading,
    Link,
    Listing,
    Navigation,
    Table,
    bullets,
    paragraph,
    section,
)
from prespec.cards.view import DETAILS, PLAN, REPORT, RESULT, RUNS, StudyView

PAGES = {"Result": RESULT, "Plan": PLAN, "Details": DETAILS, "Runs": RUNS, "Report": REPORT}
MOST_ROWS = 24  # of a table on a short page


def opening(view: StudyView, title: str, this: str = "") -> Blocks:
    yield Heading(title, 1)
    if view.folder is None:
        return
    links = [Bold(name) if page == this else Link(name, page) for name, page in PAGES.items()]
    index = [] if view.anonymous else [Link("All studies", "../../README.md")]
    yield Navigation((f"{view.plan.study} at scale {view.plan.scale}", *links, *index))


def with_contents(view: StudyView, title: str, this: str, body: Iterable[Block]) -> Blocks:
    """A long page, which opens with links to its sections."""
    blocks = list(body)
    headings = [each.words for each in blocks if isinstance(each, Heading) and each.level == 2]
    yield from opening(view, title, this)
    yield Navigation(("On this page", *(view.link(heading, this, heading) for heading in headings)))
    yield from blocks


def terms(view: StudyView) -> Blocks:
    meanings = view.card.terms.items()
    items = ((Bold(f"{term}:"), " ", view.inline(meaning)) for term, meaning in meanings)
    yield from section("Terms", bullets(items))


def written(view: StudyView, sections: dict[str, str]) -> Blocks:
    for heading, words in sections.items():
        yield from section(heading, view.prose(words))


def citation(view: StudyView) -> Blocks:
    if view.card.citation and not view.anonymous:
        yield from section("Citation", [Listing(view.card.citation)])


def shortened(view: StudyView, blocks: Iterable[Block], page: str = DETAILS) -> Blocks:
    """With each long table cut short, and a link to the page that has all of it."""
    for block in blocks:
        if isinstance(block, Table) and len(block.rows) > MOST_ROWS:
            yield replace(block, rows=block.rows[:MOST_ROWS])
            every = view.link(f"all {len(block.rows):,} rows", page)
            yield from paragraph((f"These are the first {MOST_ROWS} of ", every, "."))
        else:
            yield block
