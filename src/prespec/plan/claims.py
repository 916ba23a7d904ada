"""The claim language: a small part of Python's expression syntax, checked against a plan.

Nothing is ever passed to `eval`. This module parses a claim and finds its operands;
`prespec.verdict.evaluate` gives it a value.
"""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from prespec.errors import BadInput
from prespec.plan.functions import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    ORDERINGS,
    Function,
    Shape,
    Takes,
    called,
)
from prespec.plan.operands import SELECTORS, OfArms, Operand, find_operand, known, spelt
from prespec.plan.schema import Plan

MAX_CHARACTERS = 2000
MAX_DEPTH = 50
RESERVED = ("arm", "arms", "ref", "study")
NUMERIC = (Shape.VALUE, Shape.VALUES)
LOGICAL = (Shape.TRUTH, Shape.TRUTHS)


@dataclass
class Claim:
    text: str
    tree: ast.expr
    shape: Shape = Shape.VALUE
    operands: dict[ast.expr, Operand] = field(default_factory=dict)
    constants: dict[ast.expr, float] = field(default_factory=dict)

    @property
    def arms(self) -> frozenset[str]:
        """The arms whose runs it reads, itself or through the comparison."""
        return frozenset(arm for operand in self.operands.values() for arm in operand.arms)

    @property
    def reads_comparison(self) -> bool:
        """Whether it reads a result about a pair or the whole study."""
        return not all(isinstance(operand, OfArms) for operand in self.operands.values())

    def parts(self, node: ast.expr) -> Iterator[ast.expr]:
        """An expression and all that it is made of, down to its operands."""
        yield node
        if node not in self.operands:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    yield from self.parts(child)

    def reads(self, node: ast.expr) -> list[Operand]:
        return [self.operands[part] for part in self.parts(node) if part in self.operands]

    def why_no_interval(self, node: ast.expr) -> str:
        """Why an expression could have no interval on any runs, or ""."""
        for part in filter(self.reads, self.parts(node)):
            operand, function = self.operands.get(part), called(part)
            if isinstance(operand, OfArms) and operand.form == "seeds":
                return "a single seed's value has no interval"
            if isinstance(part, ast.Call) and function and not function.with_noise:
                return f"{ast.unparse(part.func)} has no honest interval"
            if isinstance(part, ast.Subscript) and self.reads(part.slice):
                return "an entry that a result picks has no honest interval"
        return ""

    def curved_parts(self, node: ast.expr) -> Iterator[ast.expr]:
        """The parts of an expression that are no sum of multiples of results."""
        for part in filter(self.reads, self.parts(node)):
            match part:
                case ast.BinOp(left, ast.Mult(), right) if self.reads(left) and self.reads(right):
                    yield part
                case ast.BinOp(_, ast.Div(), right) if self.reads(right):
                    yield part
                case ast.BinOp(op=ast.Pow()):
                    yield part
                case ast.Call() if (function := called(part)) and function.takes is Takes.NUMBER:
                    yield part


def parse_claim(text: str, plan: Plan, arm: str | None = None) -> Claim:
    """Check an expression against a plan. In a gate, `arm.RESULT` reads the given arm."""
    claim = Claim(text, _syntax(text))
    claim.shape = _Checker(claim, plan, arm).shape(claim.tree, 0)
    return claim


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
    """Gives each part of a claim its shape, and notes the claim's operands and constants."""

    def __init__(self, claim: Claim, plan: Plan, arm: str | None) -> None:
        self.claim, self.plan = claim, plan
        self.arms = {spelt(name): name for name in plan.arms} | ({"arm": arm} if arm else {})

    def shape(self, node: ast.expr, depth: int) -> Shape:
        if depth > MAX_DEPTH:
            raise BadInput(f"a claim is limited to {MAX_DEPTH} levels of nesting")

        def inner(nodes: Iterable[ast.expr], *allowed: Shape) -> list[Shape]:
            return self._inner(node, nodes, allowed, depth)

        def numbers(nodes: Iterable[ast.expr], one: Shape, many: Shape) -> Shape:
            return many if Shape.VALUES in inner(nodes, *NUMERIC) else one

        match node:
            case ast.Constant(value=int() | float() | str()) if not isinstance(node.value, bool):
                return Shape.VALUE
            case ast.Attribute(ast.Name("ref"), name):
                references = self.plan.references
                self.claim.constants[node] = references[known("reference", name, references)]
                return Shape.VALUE
            case _ if operand := find_operand(node, self.plan, self.arms):
                self.claim.operands[node] = operand
                is_list = isinstance(operand, OfArms) and operand.form in ("each", "seeds")
                return Shape.VALUES if is_list else Shape.VALUE
            case ast.Call(ast.Name(name)) if name in FUNCTIONS:
                return self._call(node, name, FUNCTIONS[name], depth)
            case ast.Call(ast.Name(name)) | ast.Attribute(ast.Call(ast.Name(name))) if (
                name not in FUNCTIONS
            ):
                known("function", name, [*FUNCTIONS, *SELECTORS])
                raise BadInput(f"`{ast.unparse(node):.80}` should be written {SELECTORS[name]}")
            case ast.List(elts=[_, *_]):
                shapes = inner(node.elts, Shape.VALUE, Shape.TRUTH)
                return Shape.TRUTHS if Shape.TRUTH in shapes else Shape.VALUES
            case ast.Subscript(value, ast.Slice(lower, upper, None)):
                inner([value, *filter(None, [lower, upper])], *NUMERIC)
                return Shape.VALUES
            case ast.Subscript(value, index):
                inner([value, index], *NUMERIC)
                return Shape.VALUE
            case ast.UnaryOp(ast.USub(), negated):
                return numbers([negated], Shape.VALUE, Shape.VALUES)
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return numbers([left, right], Shape.VALUE, Shape.VALUES)
            case ast.Compare(left, ops, rest) if all(type(op) in COMPARISONS for op in ops):
                return numbers([left, *rest], Shape.TRUTH, Shape.TRUTHS)
            case ast.UnaryOp(ast.Not(), negated):
                return inner([negated], *LOGICAL)[0]
            case ast.BoolOp(values=values):
                return Shape.TRUTHS if Shape.TRUTHS in inner(values, *LOGICAL) else Shape.TRUTH
            case ast.Name(name):
                example = f"{next(iter(self.arms))}.{self.plan.results[0]}"
                raise BadInput(
                    f"{name!r} alone is not in the claim language: write ARM.RESULT, such as "
                    f"{example}, with '_' for a hyphen in an arm's name"
                )
        raise BadInput(f"`{ast.unparse(node):.80}` is not in the claim language")

    def _inner(
        self, node: ast.expr, parts: Iterable[ast.expr], allowed: tuple[Shape, ...], depth: int
    ) -> list[Shape]:
        shapes = []
        for part in parts:
            shapes.append(self.shape(part, depth + 1))
            if shapes[-1] not in allowed:
                found = f"`{ast.unparse(part)}` is {shapes[-1].value}"
                raise BadInput(f"{found}; `{ast.unparse(node)}` needs {allowed[0].value}")
        return shapes

    def _call(self, node: ast.Call, name: str, function: Function, depth: int) -> Shape:
        match function.takes, [] if node.keywords else node.args:
            case Takes.NUMBER, [_]:
                return self._inner(node, node.args, NUMERIC, depth)[0]
            case Takes.NUMBERS | Takes.VALUES, [_, *_]:
                self._inner(node, node.args, NUMERIC, depth)
            case Takes.TRUTHS, [_, *_]:
                self._inner(node, node.args, LOGICAL, depth)
            case Takes.COUNT_AND_TRUTHS, [count, _, *_]:
                self._inner(node, [count], (Shape.VALUE,), depth)
                self._inner(node, node.args[1:], LOGICAL, depth)
            case Takes.QUANTITY, [quantity]:
                self._needs_interval(node, [quantity], depth)
            case Takes.COMPARISON, [ast.Compare(left, ops, rest)]:
                if not all(type(op) in ORDERINGS for op in ops):
                    raise BadInput(
                        f"`{ast.unparse(node)}`: no test shows that two results are equal, or only "
                        f"that they differ. Give a direction, or margins: {name}(-0.01 < X < 0.01)"
                    )
                self._needs_interval(node, [left, *rest], depth)
            case _:
                raise BadInput(
                    f"`{ast.unparse(node)}` has the wrong arguments for {name}, "
                    f"which takes {function.takes.value}"
                )
        return function.gives

    def _needs_interval(self, call: ast.Call, sides: list[ast.expr], depth: int) -> None:
        def refuse(cause: str) -> BadInput:
            return BadInput(f"`{ast.unparse(call)}`: {cause}")

        claim = self.claim
        if Shape.VALUES in self._inner(call, sides, NUMERIC, depth):
            raise refuse(
                "an interval is of one number, not a list. Take the list's mean(...), or write a "
                "prediction for each entry and correct them together under `families`"
            )
        links = [sides[index : index + 2] for index in range(max(1, len(sides) - 1))]
        if not all(any(map(claim.reads, link)) for link in links):
            raise refuse("constants alone have no noise; it must read a result")
        for side in sides:
            if cause := claim.why_no_interval(side):
                raise refuse(
                    f"{cause}. Sums, differences, ratios, powers, logs and means have one. "
                    "For 'about the same', write significant(-0.01 < a.x - b.x < 0.01)"
                )
            for part in claim.curved_parts(side):
                arms = [arm for o in claim.reads(part) if isinstance(o, OfArms) for arm in o.arms]
                if len({frozenset(self.plan.arms[arm].seeds) for arm in arms}) > 1:
                    raise refuse(
                        f"the arms in `{ast.unparse(part)}` do not share their seeds, so only "
                        "their sums and differences have an honest interval. Give them the same "
                        "seeds, or write a ratio as a.x < 0.9 * b.x or log(a.x) - log(b.x)"
                    )
