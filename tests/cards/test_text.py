"""Whatever a user wrote comes out of each renderer as the same words."""

from html import unescape

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prespec.cards import html, markdown, prose
from prespec.cards.blocks import Code, Equation, Heading, Link, Listing, Paragraph, bullets, table

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])  # lets HTML through
PIECES = [*"|\\`*_[]()<>&#$~!-+=:\"'1.a \n", "<script>", "{{ x }}", "&amp;", "    ", "```", "---"]
words = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip)
seeded = settings(derandomize=True, max_examples=100, deadline=None)


def through_markdown(*blocks):
    return GITHUB.render(markdown.render(blocks))


def through_html(*blocks):
    return html.Renderer(lambda target: target, {}).render(blocks)


both = pytest.mark.parametrize("render", [through_markdown, through_html])


def inside(page, tag):
    """The words of the first such element, which may hold no element but a plain wrapper."""
    inner = page.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]
    for wrapper in ("<span>", "</span>", "<div>", "</div>"):
        inner = inner.replace(wrapper, "") if tag == "td" else inner
    assert "<" not in inner
    return unescape(inner).strip()


@both
@seeded
@given(text=words)
def test_text_renders_as_itself_in_a_paragraph_a_heading_an_item_and_a_cell(render, text):
    expected = " ".join(text.split())
    assert inside(render(Paragraph(text)), "p") == expected
    assert inside(render(Heading(text, 1)), "h1") == expected
    assert inside(render(*bullets([text])), "li") == expected
    assert inside(render(*table(["a", "b"], [[text, "b"]])), "td") == expected


@both
@seeded
@given(text=words)
@example(text="Look!")
def test_text_beside_a_link_leaves_it_a_link(render, text):
    assert inside(render(Paragraph((text, Link(text, "to"), text))), "a") == " ".join(text.split())


@both
@seeded
@given(text=words)
@example(text="a\\|b")
def test_code_renders_as_itself_even_in_a_cell(render, text):
    assert inside(render(*table(["a", "b"], [[Code(text), "b"]])), "code") == " ".join(text.split())
    assert inside(render(Listing(text)), "code") == text.strip()


@both
@seeded
@given(text=words)
@example(text="`a\n<script>`")
@example(text="`a\n# <script>`")
@example(text="| a | b |\n|---|---|\n| `x | <script>` |")
@example(text="$\\text{<script>}$")
@example(text="[a](<script>)")
@example(text="&#xe000;7&#xe001;")
def test_prose_never_holds_html(render, text):
    assert "<script" not in render(*prose.parse([text]))


@both
def test_prose_keeps_its_markdown_and_code(render):
    source = "**Bold** and `a<b`, with 1 < 2.\n\n```\nif a<b: pass\n```\n\n1. [one](x.md)\n2. two"
    page = render(*prose.parse([source]))
    assert "<strong>Bold</strong> and <code>a&lt;b</code>, with 1 &lt; 2." in page
    assert "<code>if a&lt;b: pass" in page
    assert '<li><a href="x.md">one</a></li>' in page.partition("<ol>")[2]


def test_a_filled_in_figure_is_never_read_as_markdown():
    page = through_markdown(*prose.parse(["It said ", ("*a* <b>",), " and `", ("x",), "`."]))
    assert page == "<p>It said *a* &lt;b&gt; and <code>x</code>.</p>\n"


def test_mathematics_is_set_as_such_and_prices_are_not():
    blocks = prose.parse(["For $x_1^2$, pay $5 or $6."])
    assert markdown.render(blocks) == r"For $x_1^2$, pay \$5 or \$6."
    assert through_html(*blocks).count("<math") == 1
    assert "<mfrac>" in through_html(Equation(r"\frac{a}{b}"))
    assert "href=" not in through_html(Equation(r"\href{javascript:x}{a}"))
    assert through_html(Equation("a^")).count("<code>a^</code>") == 1
