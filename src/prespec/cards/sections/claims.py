"""A claim as it was decided: the expression, and the same again with the values put in."""

import ast
import re
from collections import Counter

from prespec.cards.dossier import Dossier
from prespec.cards.text import Markdown, code, escaped, joined, number
from prespec.verdict.evaluate import Evaluation

TICKS = {True: "✓", False: "✗", None: "?"}
SYMBOLS = {"<=": "≤", ">=": "≥", "!=": "≠", "==": "="}
_SLOT = re.compile(r"\0(\d+)\0")


def decided(d: Dossier, clause: Evaluation) -> list[Markdown]:
    """Lines for a table cell."""
    claim = joined([TICKS[clause.value], code(clause.text)], " ")
    if not clause.terms:
        return [claim]
    return [claim, Markdown(f"&emsp;{number(clause.value)}: {with_values(d, clause)}")]


def with_values(d: Dossier, clause: Evaluation) -> Markdown:
    """Each value links to its runs. Different numbers get enough digits to look different."""
    slots = {term.text: index for index, term in enumerate(clause.terms)}
    tree = ast.parse(" ".join(clause.text.split()), mode="eval")
    numbers = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    numbers += [term.value for term in clause.terms]
    alike = Counter(f"{v:.3e}" for v in {v for v in numbers if isinstance(v, int | float)})

    class Slots(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            index = slots.get(ast.unparse(node)) if isinstance(node, ast.expr) else None
            return self.generic_visit(node) if index is None else ast.Name(f"\0{index}\0")

    def cited(slot: re.Match[str]) -> str:
        term = clause.terms[int(slot[1])]
        ambiguous = isinstance(term.value, float) and alike[f"{term.value:.3e}"] > 1
        return d.cite(repr(term.value) if ambiguous else _brief(term.value), term.runs)

    def plain(words: str) -> str:
        words = re.sub("|".join(SYMBOLS), lambda found: SYMBOLS[found[0]], words)
        return re.sub(r"\S+", lambda found: escaped(found[0]).replace("\\=", "="), words)

    parts = re.split(r"(\0\d+\0)", ast.unparse(Slots().visit(tree)))
    return Markdown("".join(_SLOT.sub(cited, p) if "\0" in p else plain(p) for p in parts))


def _brief(value: object) -> str:
    if isinstance(value, list) and len(value) > 1 and all(item == value[0] for item in value):
        return f"{number(value[0])} in all {len(value)}"
    return number(value)
