"""Finds a plan's names and values as other programs spell them.

A tracker writes `val_loss` as `metrics.val/loss`, and the setting `false` as the text `False`.
Each search returns only its closest matches, so an exact name always beats a loose one.
"""

import ast
import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

_FILE = r"\S+\.(?:json|ya?ml|toml|py):"  # DVC's, where two files have one key
RESULT_PREFIX = re.compile(
    rf"(?:{_FILE}|(?:metrics?|summary|results?|values|last_result|user_attrs)[./:_ ]+)+", re.I
)
SETTING_PREFIX = re.compile(
    rf"(?:{_FILE}|"
    r"(?:params?|parameters|hparams|hyperparameters|config|cfg|args|tags|user_attrs)[./:_ ]+)+",
    re.I,
)
REPEAT = re.compile(r" #\d+$")  # a reader's mark on the second column of one name
WORDS = {"true": True, "false": False, "yes": True, "no": False, "none": None, "null": None}
UNREADABLE = re.compile(r"[(<{]|\*\*\*|^sha256:")  # an object's repr, a mask, or a digest
LONGEST_LITERAL = 10_000


@lru_cache(maxsize=100_000)
def plain(name: str) -> str:
    """What names are compared by: `Val. Loss` and `val/loss` are `val_loss`."""
    return re.sub(r"[\W_]+", "_", REPEAT.sub("", name)).strip("_").casefold()


def results_named(name: str, headings: Iterable[str]) -> list[str]:
    """The headings that stand for a result. `train/loss` never stands for `loss`."""
    return _closest(
        headings,
        lambda heading: REPEAT.sub("", heading).casefold() == name.casefold(),
        lambda heading: plain(heading) == plain(name),
        lambda heading: _bare(heading, RESULT_PREFIX).casefold() == name.casefold(),
        lambda heading: plain(_bare(heading, RESULT_PREFIX)) == plain(name),
    )


def settings_named(key: str, headings: Iterable[str], any_prefix: bool = False) -> list[str]:
    """The headings that stand for a setting. With `any_prefix`, `train.lr` can stand for `lr`."""

    def ends_with_key(heading: str) -> bool:
        tails = (heading[part.end() :] for part in re.finditer("[./:]", heading))
        is_result = RESULT_PREFIX.match(heading) and not SETTING_PREFIX.match(heading)
        return not is_result and plain(key) in map(plain, tails)

    return _closest(
        headings,
        lambda heading: REPEAT.sub("", heading) == key,
        lambda heading: plain(key) in (plain(heading), plain(_bare(heading, SETTING_PREFIX))),
        lambda heading: any_prefix and ends_with_key(heading),
    )


def agrees(value: Any, found: Any) -> bool | None:
    """Whether what a program wrote down is a config's value; None if that cannot be told."""
    if isinstance(value, str) and found is not None:
        return _same_text(value, str(found).strip())
    readings = _readings(found) if isinstance(found, str) else [found]
    answers = [_equals(value, reading) for reading in readings]
    if any(answers):
        return True
    return False if False in answers else None


def contradictions(
    config: Mapping[str, Any], parameters: Mapping[str, str], options: Mapping[str, str]
) -> dict[str, str]:
    """By key of a flat config, the logged parameter that has another value.

    `options` gives the script's own name for a key, where the two differ.
    """
    found = {}
    for key, value in config.items():
        names = settings_named(options.get(key, key), parameters)
        if names and all(agrees(value, parameters[name]) is False for name in names):
            found[key] = names[0]
    return found


def _closest(headings: Iterable[str], *tests: Callable[[str], bool]) -> list[str]:
    headings = list(headings)
    return next(filter(None, (list(filter(test, headings)) for test in tests)), [])


@lru_cache(maxsize=100_000)
def _bare(heading: str, prefix: re.Pattern[str]) -> str:
    found = prefix.match(heading)
    return heading[found.end() :] if found else heading


@lru_cache(maxsize=10_000)
def _readings(text: str) -> list[Any]:
    """All that a text may mean. `1,200` is 1200, 1.2, or a list of two."""
    text = text.strip().replace("\u2212", "-")
    if text.casefold() in WORDS:
        return [WORDS[text.casefold()]]
    readings: list[Any] = [text]
    ungrouped = re.sub(r"[,.'\s](?=\d{3}(?!\d))", "", text)
    for spelling in (text, text.replace(",", "."), ungrouped):
        try:
            readings.append(float(spelling))
        except ValueError:
            continue
        if spelling == text and not re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            break
    if len(text) < LONGEST_LITERAL and not UNREADABLE.search(text.lstrip("(")):
        try:
            readings.append(list(ast.literal_eval(text if text[:1] in "[(" else f"[{text}]")))
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            readings.append(re.split(r"[\s,;]+", text.strip("[]() ")))
    return readings


def _equals(value: Any, reading: Any) -> bool | None:
    if value is None or value == "":  # a script puts its own default where it is given nothing
        return True if reading in (None, "") else None
    if isinstance(value, list) and isinstance(reading, list | tuple):
        answers = [agrees(mine, theirs) for mine, theirs in zip(value, reading, strict=False)]
        if len(value) != len(reading) or False in answers:
            return False
        return None if None in answers else True
    if isinstance(value, int | float) and isinstance(reading, int | float):
        if isinstance(value, int) and isinstance(reading, int):
            return value == reading
        # A value may have passed through float32.
        return math.isclose(value, reading, rel_tol=0 if isinstance(value, int) else 1e-6)
    return False if reading is None else None


def _same_text(value: str, text: str) -> bool | None:
    try:
        return float(value) == float(text)
    except ValueError:
        pass
    # An enum prints as `Schedule.COSINE`, a class with its module, and a path in full.
    dotted = re.fullmatch(r"(?:<class ')?(?:[A-Za-z_]\w*\.)+([A-Za-z_]\w*)(?:'>)?", text)
    spellings = [text, text.partition("(")[0], dotted[1] if dotted else text]
    if value == text or plain(value) in filter(None, map(plain, spellings)):
        return True
    if f"/{value.strip('./')}/" in f"/{text}/":
        return True
    is_resolved = value in ("auto", "default") or text.casefold() in ("true", "false")
    return None if is_resolved or UNREADABLE.search(text) else False
