"""Blocks as GitHub's Markdown. Text comes out of a Markdown renderer as the same words."""

import re
from collections.abc import Iterable
from html import escape

from prespec.cards import blocks as b
from prespec.cards.blocks import Block, Text

FOLDED_ROWS = 40  # a longer table is folded away
# Markdown would read these before the mathematics does, so they are written by name.
TEX_NAMES = {
    "<": "lt",
    ">": "gt",
    "|": "vert",
    r"\,": "thinspace",
    r"\{": "lbrace",
    r"\}": "rbrace",
    r"\|": "Vert",
}

_IN_TEX = re.compile("|".join(map(re.escape, TEX_NAMES)))
_SPECIAL = re.compile(r"[\\`*\[\]~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\{)[{%]|!$")
_OPENS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=]))")


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case b.Heading():
            return f"{'#' * block.level} {_line(block.words)}"
        case b.Paragraph():
            return _line(block.words)
        case b.Flags():
            return "\n".join(["> **Flags**", *(f"> - {_line(item)}" for item in block.items)])
        case b.Navigation():
            return _line(b.joined(block.items, " · "))
        case b.Bullets():
            marker = "1." if block.numbered else "-"
            return "\n".join(f"{marker} {_line(item)}" for item in block.items)
        case b.Quote():
            return f"> {_line(block.words)}"
        case b.Listing():
            source = b.printable(block.source).strip()
            ticks = "`" * max(3, _longest_ticks(source) + 1)
            return f"{ticks}{re.sub(r'[^a-z]', '', block.language)}\n{source}\n{ticks}"
        case b.Equation():
            return f"$$\n{_tex(block.tex)}\n$$"
        case b.Picture():
            return f"!{_inline(b.Link(block.title, block.path))}"
    return _table(block)


def _table(table: b.Table) -> str:
    def row(cells: Iterable[Text]) -> str:  # a bar ends a cell even inside code
        return (
            "".join("|" + _inline(cell).strip().replace("|", "\\|") + " " for cell in cells) + "|"
        )

    rule = "|" + "".join("--:|" if side == "r" else "---|" for side in table.align)
    lines = "\n".join([row(table.header), rule, *map(row, table.rows)])
    if len(table.rows) <= FOLDED_ROWS:
        return lines
    return f"<details><summary>Show all {len(table.rows):,} rows</summary>\n\n{lines}\n\n</details>"


def _line(words: Text) -> str:
    return _OPENS_A_BLOCK.sub(r"\1\\", _inline(words).strip())


def _inline(words: Text) -> str:
    match words:
        case str():
            text = _SPECIAL.sub(r"\\\g<0>", b.single_spaced(words))
            return escape(text, quote=False)
        case b.Code():
            text = b.single_spaced(words.text).strip() or " "
            ticks, space = "`" * (_longest_ticks(text) + 1), " " if "`" in text else ""
            return f"{ticks}{space}{text}{space}{ticks}"
        case b.Math():
            return f"${_tex(words.tex)}$"
        case b.Bold() | b.Italic():
            stars, inner = "**" if isinstance(words, b.Bold) else "*", _inline(words.words).strip()
            return f"{stars}{inner}{stars}" if inner else ""
        case b.Link():
            target = words.target.replace("(", "%28").replace(")", "%29")
            return f"[{_inline(words.words)}]({target})"
        case b.Lines():
            return "<br>".join(map(_inline, words.lines))
    return "".join(map(_inline, words))


def _tex(tex: str) -> str:
    named = _IN_TEX.sub(lambda found: f"\\{TEX_NAMES[found[0]]} ", b.single_spaced(tex))
    return named.replace("$", "").strip()


def _longest_ticks(words: str) -> int:
    return max(map(len, re.findall("`+", words)), default=0)
