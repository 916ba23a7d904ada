"""An author's Markdown, read into blocks. HTML in it is text like any other."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from mdit_py_plugins.dollarmath import dollarmath_plugin

from prespec.cards import blocks as b
from prespec.cards.blocks import Block, Blocks, Text

_PLACE = re.compile("\ue000(\\d+)\ue001")  # where a filled-in figure goes; private-use characters
_PLACE_MARKS = re.compile("[\ue000\ue001]")


def parse(parts: Iterable[str | tuple[Text]]) -> list[Block]:
    """Markdown, with finished text between its pieces: each in a tuple, and never parsed."""
    source, inserts = "", list[Text]()
    for part in parts:
        if isinstance(part, str):
            source += _PLACE_MARKS.sub("", part)
        else:
            source += f"\ue000{len(inserts)}\ue001"
            inserts.append(part)
    return list(_Reader(inserts).blocks(Node(_parser().parse(source))))


def run_together(blocks: Iterable[Block]) -> Text:
    """Blocks as text, for an item of a list."""
    return b.sentences(*map(_words, blocks))


def _words(block: Block) -> Text:
    match block:
        case b.Bullets():
            return b.joined(block.items, "; ")
        case b.Listing():
            return b.Code(block.source)
        case b.Equation():
            return b.Math(block.tex)
        case b.Table():
            return b.joined(map(b.joined, (block.header, *block.rows)), "; ")
        case b.Picture():
            return b.AuthorsLink(block.title, block.path)
    return block.words


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False)


class _Reader:
    def __init__(self, inserts: Sequence[Text]) -> None:
        self.inserts = inserts

    def blocks(self, parent: Node) -> Blocks:
        for node in parent.children:
            match node.type:
                case "heading":
                    yield b.Heading(b.plain(self.words(node)), max(3, int(node.tag[1])))
                case "paragraph" if [n.type for n in node.children[0].children] == ["image"]:
                    image = node.children[0].children[0]
                    yield b.Picture("", b.plain(self.words(image)), str(image.attrs["src"]))
                case "paragraph":
                    yield b.Paragraph(self.words(node))
                case "bullet_list" | "ordered_list":
                    items = (run_together(self.blocks(item)) for item in node.children)
                    yield b.Bullets(tuple(items), numbered=node.type == "ordered_list")
                case "blockquote":
                    yield b.Quote(run_together(self.blocks(node)))
                case "fence" | "code_block":
                    yield b.Listing(self.literal(node.content), node.info)
                case "math_block":
                    yield b.Equation(self.literal(node.content))
                case "table":
                    header, *rows = (
                        row.children for part in node.children for row in part.children
                    )
                    align = "".join("r" if "right" in str(cell.attrs) else "l" for cell in header)
                    cells = tuple(tuple(map(self.words, row)) for row in rows)
                    yield b.Table(tuple(map(self.words, header)), cells, align)

    def words(self, parent: Node) -> Text:
        return tuple(map(self.inline, parent.children))

    def inline(self, node: Node) -> Text:
        match node.type:
            case "text":
                pieces = enumerate(_PLACE.split(node.content))
                return tuple(self.insert(piece) if i % 2 else piece for i, piece in pieces)
            case "code_inline":
                return b.Code(self.literal(node.content))
            case "math_inline":
                return b.Math(self.literal(node.content))
            case "strong":
                return b.Bold(self.words(node))
            case "em":
                return b.Italic(self.words(node))
            case "link" | "image":
                address = str(node.attrs.get("href") or node.attrs.get("src") or "")
                return b.AuthorsLink(b.plain(self.words(node)) or address, address)
            case "softbreak" | "hardbreak":
                return " "
        return self.words(node)

    def literal(self, source: str) -> str:
        return _PLACE.sub(lambda place: b.plain(self.insert(place[1])), source)

    def insert(self, number: str) -> Text:
        """Character references can spell a place that was never made."""
        return tuple(self.inserts[int(number) : int(number) + 1])
