"""A claim as it was decided: the expression, and the same again with the values put in."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from prespec.cards.blocks import Code, Text, first_few, joined, sentences
from prespec.cards.typography import minus, number
from prespec.cards.view import StudyView
from prespec.verdict.evaluate import Evaluation

MOST_INTERVALS = 8  # under one clause
TICKS = {True: "✓", False: "✗", None: "?"}
SYMBOLS = {"<=": "≤", ">=": "≥", "!=": "≠", "==": "="}


def decided(view: StudyView, clauses: Sequence[Evaluation]) -> list[Text]:
    """Lines for a table cell: each clause, its values, and the intervals of its comparisons."""
    lines: list[Text] = []
    has_any = any(each.estimate for clause in clauses for each in clause.comparisons)
    for clause in clauses:
        lines.append(sentences(TICKS[clause.value], Code(clause.text)))
        if clause.terms:
            lines.append((f"{number(clause.value)}: ", with_values(view, clause)))
        if has_any:
            lines += [first_few(_intervals(clause), MOST_INTERVALS), _no_interval([clause])]
    return lines if has_any else [*lines, _no_interval(clauses)]


def _no_interval(clauses: Sequence[Evaluation]) -> Text:
    causes = dict.fromkeys(each.no_interval for clause in clauses for each in clause.comparisons)
    return ("No interval: ", joined(causes, "; "), ".") if any(causes) else ""


def _intervals(clause: Evaluation) -> list[Text]:
    """A clause that compares two results need not spell both again."""
    found = list(clause.comparisons)
    if len(found) == 1 and found[0].text not in [term.text for term in clause.terms]:
        found = [replace(found[0], text="difference")]
    return [minus(each.words) for each in found if each.estimate]


def with_values(view: StudyView, clause: Evaluation) -> Text:
    """Each value links to its runs. Different numbers get enough digits to look different."""
    places = {term.text: index for index, term in enumerate(clause.terms)}
    tree = ast.parse(" ".join(clause.text.split()), mode="eval")
    numbers = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    numbers += [term.value for term in clause.terms]
    alike = Counter(f"{v:.3e}" for v in {v for v in numbers if isinstance(v, int | float)})

    class MarkTerms(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            index = places.get(ast.unparse(node)) if isinstance(node, ast.expr) else None
            return self.generic_visit(node) if index is None else ast.Name(f"\0{index}\0")

    def cited(index: str) -> Text:
        term = clause.terms[int(index)]
        ambiguous = isinstance(term.value, float) and alike[f"{term.value:.3e}"] > 1
        return view.cite(repr(term.value) if ambiguous else _brief(term.value), term.runs)

    def typeset(source: str) -> str:
        return re.sub("|".join(SYMBOLS), lambda found: SYMBOLS[found[0]], source)

    pieces = ast.unparse(MarkTerms().visit(tree)).split("\0")
    return tuple(cited(piece) if i % 2 else typeset(piece) for i, piece in enumerate(pieces))


def _brief(value: object) -> str:
    if isinstance(value, list) and len(value) > 1 and all(item == value[0] for item in value):
        return f"{number(value[0])} in all {len(value)}"
    return number(value)
