"""Flags from what a run's program wrote down about itself, and from what imports left out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from prespec.masking import is_masked
from prespec.plan.command import option_names
from prespec.plan.configs import covering, flatten
from prespec.plan.matching import agrees, contradictions, plain, settings_named
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.verdict.flag import Flag
from prespec.wording import counted, listed

MOST_SHOWN = 5
# Names and values that come from a run's folder, name, seed, time or process.
OF_THE_RUN = re.compile(
    r"(^|_)((out|output|log|logging|save|work|run|exp|ckpt|checkpoint|results?|tmp)_?"
    r"(dir|folder|path|file|root)|(run|exp|experiment|job|trial)_?(name|id)|uuid|seed|random_state"
    r"|timestamp|date|datetime|started|(start|end|wall)_?time|created(_at)?|pid|port|host(name)?)$"
    r"|^(time|now|id|out|output)$"
)
TIME_OF_DAY = re.compile(r"(?<![\d-])[0-2]\d([:-])[0-5]\d\1[0-5]\d")
UNIX_TIME = re.compile(r"(?<![\d.])\d{10}")
DAY_SECONDS = 86_400
OWN_FOLDER = re.compile(r"\{(dir|checkpoints)\}")
ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def flags(history: History) -> Iterator[Flag]:
    runs = [run for arm in history.plan.arms for run in history.runs(arm) if run.parameters]
    configs = {run.arm: flatten(history.config(run.key)) for run in runs}
    options = option_names(history.plan.command or [])
    # A script has names of its own, but an import stores parameters under the config's keys.
    wrong: dict[str, dict[str, str]] = defaultdict(dict)
    for run in runs:
        config, names = configs[run.arm], options if run.kind == "measured" else {}
        for key, name in contradictions(config, run.parameters, names).items():
            value = run.parameters[name]
            is_meant = covering(key, history.plan.arguments.changed)
            if not is_meant and not _is_of_the_run(name, run):
                wrong[key].setdefault(run.arm, f"{name} = {value:.60}, not {config[key]!r:.60}")
    for key, by_arm in list(wrong.items())[:MOST_SHOWN]:
        arm, said = next(iter(by_arm.items()))
        text = (
            f"The parameter {key} contradicts the config in {listed(by_arm)}: {arm} logged {said}."
        )
        yield Flag("parameter-contradicts", text, tuple(by_arm))
    if more := list(wrong)[MOST_SHOWN:]:
        yield Flag("parameter-contradicts", f"These contradict the config too: {listed(more)}.")
    yield from _differing(history, [r for r in runs if r.kind == "measured"], configs, options)
    yield from _skipped(history)


def _differing(
    history: History,
    runs: list[Record],
    configs: Mapping[str, Mapping[str, Any]],
    options: Mapping[str, str],
) -> Iterator[Flag]:
    """Parameters outside the config that two arms logged with different values."""
    plan = history.plan
    keys = {key for config in configs.values() for key in config}
    keys |= {key for arm in plan.arms.values() for key in arm.unshared}
    names = list({name: None for run in runs for name in run.parameters})
    declared = {name for key in keys for name in settings_named(options.get(key, key), names)}
    found = {}
    for name in (name for name in names if name not in declared):
        if covering(name, plan.factor):
            continue
        values = _by_arm(name, runs)
        if len(set(values.values())) > 1 and not _follows_config(values, configs):
            found[name] = values
    if found:
        arms = tuple({arm: None for values in found.values() for arm in values})
        shown = listed((f"{name} ({_two(values)})" for name, values in found.items()), MOST_SHOWN)
        text = (
            f"The arms logged different values, for no declared reason, of {shown}. If that is "
            "meant, give the reason in an arm's `unshared`."
        )
        yield Flag("parameter-differs", text, arms)


def _by_arm(name: str, runs: list[Record]) -> dict[str, str]:
    """Each arm's value. None, if it comes from the run, as one that changes within an arm must."""
    values: dict[str, str] = {}
    unnamed = set()
    for run in (run for run in runs if name in run.parameters):
        value = ADDRESS.sub("", run.parameters[name])
        if _is_of_the_run(name, run) or values.setdefault(run.arm, value) != value:
            return {}
        for word in (run.arm, str(run.drawn_seed or run.seed)):
            value = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", "*", value)
        unnamed.add(value)
    return values if len(unnamed) > 1 else {}


def _is_of_the_run(name: str, run: Record) -> bool:
    value = run.parameters[name]
    if OF_THE_RUN.search(plain(name)) or is_masked(value) or OWN_FOLDER.search(value):
        return True
    # Only a date near its own: that in a model's name, as in `gpt-4o-2024-08-06`, is a setting.
    days = (f"{run.started + timedelta(days=shift):%Y%m%d}" for shift in (-1, 0, 1))
    start = run.started.timestamp()
    return (
        bool(TIME_OF_DAY.search(value))
        or any(day in re.sub("[-_/.]", "", value) for day in days)
        or any(abs(int(time) - start) < DAY_SECONDS for time in UNIX_TIME.findall(value))
    )


def _follows_config(values: Mapping[str, str], configs: Mapping[str, Mapping[str, Any]]) -> bool:
    """Whether it is a config key under another name, or text such as a name made from one."""

    def without(arm: str, key: str) -> str:
        value = configs[arm].get(key)
        return "" if agrees(value, values[arm]) else values[arm].replace(str(value), "*")

    keys = {key for arm in values for key in configs[arm]}
    return any(len({without(arm, key) for arm in values}) == 1 for key in keys)


def _two(values: Mapping[str, str]) -> str:
    firsts = {value: arm for arm, value in reversed(list(values.items()))}
    pairs = [(arm, value) for arm, value in values.items() if firsts[value] == arm]
    return ", ".join(f"{value:.40} in {arm}" for arm, value in pairs[:2])


def _skipped(history: History) -> Iterator[Flag]:
    for record in history.records:
        if record.skipped:
            rows = counted(record.skipped, "row")
            source = "MLflow" if record.source.startswith("MLflow run") else record.source
            yield Flag(
                "skipped", f"An import from {source} skipped {rows} that matched no planned run."
            )
