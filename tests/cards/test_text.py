"""Whatever a user wrote comes out of a Markdown renderer as the same words."""

from html import unescape

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prespec.cards.text import code, escaped, fenced, number, prose, table

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])  # lets HTML through
PIECES = [*"|\\`*_[]()<>&#$~!-+=:\"'1.a \n", "<script>", "{{ x }}", "&amp;", "    ", "```", "---"]
words = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip)
seeded = settings(derandomize=True, max_examples=200, deadline=None)


def inside(html, tag):
    inner = html.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
    assert "<" not in inner
    return unescape(inner)


@seeded
@given(words)
def test_escaped_text_renders_as_itself_in_a_paragraph_a_heading_and_a_cell(text):
    expected = " ".join(text.split())
    assert inside(RENDERER.render(escaped(text)), "p") == expected
    assert inside(RENDERER.render(f"# {escaped(text)}"), "h1") == expected
    assert inside(RENDERER.render(table(["a", "b"], [[text, "b"]])), "td") == expected


@seeded
@given(words)
@example("a\\|b")
def test_code_renders_as_itself_even_in_a_cell(text):
    in_cell = RENDERER.render(table(["a", "b"], [[code(text), "b"]]))
    assert inside(in_cell, "code") == " ".join(text.split())
    assert inside(RENDERER.render(fenced(text)), "code") == text.strip() + "\n"


@seeded
@given(words)
@example("`a\n<script>`")
@example("`a\n# <script>`")
@example("| a | b |\n|---|---|\n| `x | <script>` |")
def test_prose_never_holds_html(text):
    assert "<script" not in RENDERER.render(prose(text))


def test_prose_keeps_its_markdown_and_code():
    html = RENDERER.render(prose("**Bold** and `a<b`, with 1 < 2.\n\n```\nif a<b: pass\n```"))
    assert "<strong>Bold</strong> and <code>a&lt;b</code>, with 1 &lt; 2." in html
    assert "<code>if a&lt;b: pass" in html


@pytest.mark.parametrize(
    ("value", "digits", "printed"),
    [
        (63.5066, None, "63.51"),
        (0.5, None, "0.5"),
        (0.00463, None, "0.00463"),
        (6.5e-16, None, "6.5e-16"),
        (532480000.0, None, "532,480,000"),
        (-0.0004, 2, "0.00"),
        (-13.92, 1, "−13.9"),
        (float("nan"), 2, "not finite"),
        (None, 2, "missing"),
        ("ab" * 16, None, "ababababab…"),
        ([1, 2.5], None, "[1, 2.5]"),
    ],
)
def test_numbers_print_as_a_reader_expects(value, digits, printed):
    assert number(value, digits) == printed
