"""The causal-leak audit: does any prediction of a language model depend on a later token?

A model that sees its own targets reports a perplexity that means nothing. The audit works on a
copy, so the model and the random state are left as they were. It looks at the weights as
they are and again with every closed path opened, since a leak behind a shut gate reads exactly 0
until training opens it.
"""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from prespec.errors import BadInput

Verdict = Literal["CLEAN", "LEAK", "INVALID"]
Forward = Callable[[Tensor, str], Tensor]  # tokens and a mode -> logits

WINDOWS = 2  # enough for an exact test, since each is cut in five places
LEAST_LENGTH = 4
TOLERANCE = 1e-3  # nats; for the checks that rounding can move, outside float64 or equal shapes
OPENING_SCALE = 0.1


@dataclass(frozen=True)
class Check:
    name: str
    weights: str  # "as given" or "opened"
    mode: str  # "eval" or "train"
    control: bool  # a control tests the audit, and the others test the model
    value: float | None  # the largest change in a logit, or in nats; None if not finite
    expected: str
    passed: bool


@dataclass(frozen=True)
class Audit:
    checks: tuple[Check, ...]

    @property
    def verdict(self) -> Verdict:
        failed = [check for check in self.checks if not check.passed]
        if any(check.control for check in failed):
            return "INVALID"
        return "LEAK" if failed else "CLEAN"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """One verdict for several audits. A sound audit that found a leak settles it."""
    return max(verdicts, key=["CLEAN", "INVALID", "LEAK"].index)


def audit(model: nn.Module, tokens: Tensor, seed: int = 0) -> Audit:
    """Audit `model(tokens[B, T]) -> logits[B, T, V]` on these windows of tokens."""
    if tokens.ndim != 2 or not len(tokens) or tokens.shape[1] < LEAST_LENGTH:
        raise BadInput(
            f"the audit needs windows of at least {LEAST_LENGTH} tokens, as [windows, length]; "
            f"found shape {list(tokens.shape)}."
        )
    subject = copy.deepcopy(model)
    device = next(subject.parameters(), tokens).device
    tokens = tokens.to(device, torch.int64)
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.no_grad():
        checks = list(_checks(subject, tokens, "as given", seed))
        torch.manual_seed(seed)
        if _open_paths(subject):
            checks += _checks(subject, tokens, "opened", seed)
    return Audit(tuple(checks))


def _open_paths(model: Any) -> bool:
    """Call the model's own hook, then fill what is still all zeros. False if there is neither."""
    if hooked := hasattr(model, "open_paths"):
        model.open_paths()
    closed = [p for p in model.parameters() if p.is_floating_point() and not p.any()]
    for parameter in closed:
        parameter.normal_(std=OPENING_SCALE)
    return hooked or bool(closed)


def _cuts(length: int) -> list[int]:
    """How many tokens to keep. The cuts are odd and even, since a leak may stay inside a chunk."""
    wanted = {1, 6, length // 2 + 1, 3 * length // 4, length - 1}
    return sorted(cut for cut in wanted if cut < length)


def _checks(model: nn.Module, tokens: Tensor, weights: str, seed: int) -> Iterator[Check]:
    exact, fast = _repeatable(copy.deepcopy(model).double(), seed), _repeatable(model, seed)
    cuts, small = _cuts(tokens.shape[1]), f"<= {TOLERANCE:g}"
    middle = cuts[len(cuts) // 2]
    for mode in ("eval", "train"):
        base = exact(tokens, mode)
        others = _other_tokens(tokens, base.shape[-1], seed)
        repeat = _distance(exact(tokens, mode), base)
        unchanged = _distance(exact(_splice(tokens, tokens, middle), mode), base)
        past = _distance(exact(_splice(others, tokens, middle), mode)[:, middle:], base[:, middle:])
        future = _future_effect(exact, mode, tokens, others, base)
        # A model may take other code, such as fused kernels, in the precision that it trains in.
        own = _future_effect(fast, mode, tokens, others, fast(tokens, mode))
        found = [
            ("repeat the pass", True, repeat, "= 0", repeat == 0),
            ("swap the future for itself", True, unchanged, "= 0", unchanged == 0),
            ("change the past", True, past, "> 0", 0 < past < math.inf),
            ("change the future", False, future, "= 0", future == 0),
            ("change the future, in its own precision", False, own, small, own <= TOLERANCE),
        ]
        if mode == "eval":  # training noise has the shape of its window, so prefixes would differ
            gap = _largest(
                _distance(
                    _nats(exact(tokens[:, :cut], mode), tokens, cut), _nats(base, tokens, cut)
                )
                for cut in cuts
            )
            found.append(("score from the prefix alone", False, gap, small, gap <= TOLERANCE))
        for name, control, value, expected, passed in found:
            finite = value if math.isfinite(value) else None
            yield Check(name, weights, mode, control, finite, expected, passed)


def _repeatable(model: nn.Module, seed: int) -> Forward:
    """Every pass gets the same noise, and finds any counters as the first one did."""
    buffers = {name: buffer.clone() for name, buffer in model.named_buffers()}

    def forward(window: Tensor, mode: str) -> Tensor:
        torch.manual_seed(seed)
        logits = read_logits(model.train(mode == "train"), window)
        for name, value in buffers.items():
            model.get_buffer(name).data = value.clone()
        return logits

    return forward


def _future_effect(
    forward: Forward, mode: str, tokens: Tensor, others: Tensor, base: Tensor
) -> float:
    return _largest(
        _distance(forward(_splice(tokens, others, cut), mode)[:, :cut], base[:, :cut])
        for cut in _cuts(tokens.shape[1])
    )


def read_logits(model: nn.Module, window: Tensor) -> Tensor:
    try:
        output = model(window)
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        raise BadInput(
            f"{type(model).__name__} failed on tokens {list(window.shape)}: {error}. The audit "
            "needs a model that runs in float64, at any length up to its windows'."
        ) from error
    logits = getattr(output, "logits", output)  # Hugging Face models wrap theirs
    if not isinstance(logits, Tensor) or logits.ndim != 3 or logits.shape[:2] != window.shape:
        found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        raise BadInput(
            f"{type(model).__name__} must map tokens {list(window.shape)} to logits "
            f"[{window.shape[0]}, {window.shape[1]}, vocabulary], but returned {found}."
        )
    return logits.detach()


def _other_tokens(tokens: Tensor, vocab_size: int, seed: int) -> Tensor:
    """A different token at every position."""
    generator = torch.Generator().manual_seed(seed)
    shift = torch.randint(1, max(vocab_size, 2), tokens.shape, generator=generator)
    return (tokens + shift.to(tokens.device)) % vocab_size


def _splice(head: Tensor, tail: Tensor, cut: int) -> Tensor:
    return torch.cat([head[:, :cut], tail[:, cut:]], dim=1)


def _nats(logits: Tensor, tokens: Tensor, cut: int) -> Tensor:
    """The loss on the first token after the cut."""
    return -logits[:, cut - 1].log_softmax(-1).gather(1, tokens[:, cut, None])


def _distance(a: Tensor, b: Tensor) -> float:
    """The largest difference. Equal infinities, as in masked logits, do not differ; NaNs do."""
    return torch.where(a == b, 0, (a - b).abs()).max().item()


def _largest(values: Iterable[float]) -> float:
    return torch.tensor(list(values), dtype=torch.float64).max().item()  # keeps a NaN; max() won't
