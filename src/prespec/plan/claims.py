"""The claim language: a small part of Python's expression syntax, checked against a plan.

Nothing is ever passed to `eval`. This module parses a claim and finds its operands;
`prespec.verdict.evaluate` gives it a value.
"""

import ast
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.plan.functions import ELEMENTWISE, SUMMARIES, TESTS
from prespec.plan.schema import Plan

MAX_CHARACTERS = 2000
MAX_DEPTH = 50
RESERVED = ("arm", "arms", "ref", "study")
STUDY = "*"  # the subject of results about the whole study

ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Shape(Enum):
    VALUE = "a number"  # or a result, which may turn out to be a list
    VALUES = "a list of numbers"
    TRUTH = "one true or false"
    TRUTHS = "a list of comparisons, which all(...) or any(...) would make one"


@dataclass(frozen=True)
class Operand:
    """A result that a claim reads. Its subjects are arms, a pair `a:b`, or STUDY."""

    subjects: tuple[str, ...]
    result: str
    is_group: bool = False
    per_seed: bool = False


@dataclass(frozen=True)
class Claim:
    text: str
    tree: ast.expr
    shape: Shape
    operands: dict[ast.expr, Operand]
    constants: dict[ast.expr, float]

    @property
    def subjects(self) -> set[str]:
        return {subject for operand in self.operands.values() for subject in operand.subjects}


def spelt(arm: str) -> str:
    """An arm's name as a claim writes it."""
    return arm.replace("-", "_")


def parse_claim(text: str, plan: Plan, arm: str | None = None) -> Claim:
    """Check an expression against a plan. In a gate, `arm.RESULT` reads the given arm."""
    tree = _syntax(text)
    checker = _Checker(plan, arm)
    return Claim(text, tree, checker.shape(tree, 0), checker.operands, checker.constants)


def checks_each_arm(text: str) -> bool:
    return any(isinstance(n, ast.Name) and n.id == "arm" for n in ast.walk(_syntax(text)))


@lru_cache(maxsize=1024)
def _syntax(text: str) -> ast.expr:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"a claim is limited to {MAX_CHARACTERS} characters; split it into clauses")
    try:
        return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", "it cannot be parsed")
        raise BadInput(f"{text!r:.120} is not in the claim language: {cause}") from None


class _Checker:
    def __init__(self, plan: Plan, arm: str | None) -> None:
        self.plan = plan
        self.arms = {spelt(name): name for name in plan.arms} | ({"arm": arm} if arm else {})
        self.operands: dict[ast.expr, Operand] = {}
        self.constants: dict[ast.expr, float] = {}

    def shape(self, node: ast.expr, depth: int) -> Shape:
        if depth > MAX_DEPTH:
            raise BadInput(f"a claim is limited to {MAX_DEPTH} levels of nesting")

        def inner(nodes: Iterable[ast.expr], *allowed: Shape) -> list[Shape]:
            shapes = []
            for each in nodes:
                shapes.append(self.shape(each, depth + 1))
                if allowed and shapes[-1] not in allowed:
                    found = f"`{ast.unparse(each)}` is {shapes[-1].value}"
                    raise BadInput(f"{found}; `{ast.unparse(node)}` needs {allowed[0].value}")
            return shapes

        def numbers(nodes: Iterable[ast.expr], one: Shape, many: Shape) -> Shape:
            return many if Shape.VALUES in inner(nodes, Shape.VALUE, Shape.VALUES) else one

        match node:
            case ast.Constant(value=int() | float() | str()) if not isinstance(node.value, bool):
                return Shape.VALUE
            case ast.Attribute(value=ast.Name(id="ref"), attr=name):
                self.constants[node] = self.plan.references[
                    _known("reference", name, self.plan.references)
                ]
                return Shape.VALUE
            case ast.Attribute():
                self.operands[node] = self._operand(node)
                return Shape.VALUES if self.operands[node].is_group else Shape.VALUE
            case ast.Call(ast.Name(id="seeds"), [ast.Attribute(ast.Name(id=name), result)], []):
                arm = self.arms[_known("arm", name, self.arms)]
                result = _known("result", result, self.plan.arms[arm].results)
                self.operands[node] = Operand((arm,), result, per_seed=True)
                return Shape.VALUES
            case ast.Call(ast.Name(id=name), [argument], []) if name in ELEMENTWISE:
                return numbers([argument], Shape.VALUE, Shape.VALUES)
            case ast.Call(ast.Name(id="at_least"), [count, _, *_], []):
                inner([count], Shape.VALUE)
                inner(node.args[1:], Shape.TRUTH, Shape.TRUTHS)
                return Shape.TRUTH
            case ast.Call(ast.Name(id="all" | "any" | "count" as name), [_, *_], []):
                inner(node.args, Shape.TRUTH, Shape.TRUTHS)
                return Shape.TRUTH if name in TESTS else Shape.VALUE
            case ast.Call(ast.Name(id=name), [_, *_], []) if name in SUMMARIES | TESTS:
                inner(node.args, Shape.VALUE, Shape.VALUES)
                return Shape.TRUTH if name in TESTS else Shape.VALUE
            case ast.Call(func=ast.Name(id=name)):
                _known("function", name, [*SUMMARIES, *TESTS, *ELEMENTWISE, "seeds", "pair"])
                raise BadInput(f"`{ast.unparse(node)}` has the wrong arguments for {name}")
            case ast.List(elts=[_, *_]):
                shapes = inner(node.elts, Shape.VALUE, Shape.TRUTH)
                return Shape.TRUTHS if Shape.TRUTH in shapes else Shape.VALUES
            case ast.Subscript(value, ast.Slice(lower, upper, None)):
                inner([value, *filter(None, [lower, upper])], Shape.VALUE, Shape.VALUES)
                return Shape.VALUES
            case ast.Subscript(value, index):
                inner([value, index], Shape.VALUE, Shape.VALUES)
                return Shape.VALUE
            case ast.UnaryOp(ast.USub(), operand):
                return numbers([operand], Shape.VALUE, Shape.VALUES)
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return numbers([left, right], Shape.VALUE, Shape.VALUES)
            case ast.Compare(left, ops, rest) if all(type(op) in COMPARISONS for op in ops):
                return numbers([left, *rest], Shape.TRUTH, Shape.TRUTHS)
            case ast.UnaryOp(ast.Not(), operand):
                return inner([operand], Shape.TRUTH, Shape.TRUTHS)[0]
            case ast.BoolOp(values=values):
                shapes = inner(values, Shape.TRUTH, Shape.TRUTHS)
                return Shape.TRUTHS if Shape.TRUTHS in shapes else Shape.TRUTH
            case ast.Name(id=name):
                example = f"{next(iter(self.arms))}.{self.plan.results[0]}"
                raise BadInput(
                    f"{name!r} alone is not in the claim language: write ARM.RESULT, such as "
                    f"{example}, with '_' for a hyphen in an arm's name"
                )
        raise BadInput(f"`{ast.unparse(node):.80}` is not in the claim language")

    def _operand(self, node: ast.Attribute) -> Operand:
        plan = self.plan
        match node.value:
            case ast.Name(id="study"):
                return Operand((STUDY,), _known("study result", node.attr, plan.study_results))
            case ast.Call(ast.Name(id="pair"), [ast.Name(id=first), ast.Name(id=second)], []):
                pair = ":".join(self.arms[_known("arm", n, self.arms)] for n in (first, second))
                return Operand((pair,), _known("pair result", node.attr, plan.pair_results))
            case ast.Name(id=name):
                _known("arm", name, [*self.arms, *plan.groups, "arms"])
                arms = [self.arms[name]] if name in self.arms else plan.members(name)
                for arm in arms:
                    _known("result", node.attr, plan.arms[arm].results)
                return Operand(tuple(arms), node.attr, is_group=name not in self.arms)
        raise BadInput(f"`{ast.unparse(node):.80}` is not in the claim language")


def _known(kind: str, name: str, valid: Iterable[str]) -> str:
    if name not in valid:
        raise BadInput(unknown(kind, name, valid))
    return name
