"""Files that are named as a data set's splits, such as `train.jsonl` and `wiki.valid.raw`."""

import re
from dataclasses import replace

from prespec.lab.data.corpus import ONE_STAGE, Source
from prespec.lab.data.files import plain_name
from prespec.lab.data.tables import TABLES

TEXT_SUFFIXES = (".txt", ".text", ".raw", ".tokens", "")
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SHARD = re.compile(r"[-_.]?\d+(-of-\d+(-[0-9a-f]+)?)?$")


def by_split(sources: list[Source]) -> dict[str, list[Source]]:
    """The sources of `train`, `validation` and `test`. One that is not named as a split trains.

    A name that only starts or ends with the word, as a book's might, needs its training twin.
    """
    found = [_named(source) for source in sources]
    twins = {rest for split, rest, _ in found if split == "train"}
    groups: dict[str, list[Source]] = {"train": [], "validation": [], "test": []}
    for source, (split, rest, staged) in zip(sources, found, strict=True):
        if split and (not rest or twins & {rest, ""}):
            groups[split].append(staged)
        else:
            groups["train"].append(source)
    if not groups["train"]:  # the user chose these files, whatever their names
        return {"train": sources, "validation": [], "test": []}
    stages = list(dict.fromkeys(source.stage for source in groups["train"] + groups["validation"]))
    return {
        split: sorted(group, key=lambda source: (*stages, source.stage).index(source.stage))
        for split, group in groups.items()
    }


def _named(source: Source) -> tuple[str, str, Source]:
    """Its split, the rest of its name, and itself without a split's folder as its stage."""
    name = plain_name(source)
    if name.suffix[1:] in SPLITS:  # corpus.train
        return SPLITS[name.suffix[1:]], name.stem, source
    if name.suffix not in (*TEXT_SUFFIXES, *TABLES):  # train.py and test_model.py are no splits
        return "", "", source
    if folder := next((part for part in name.parts[:-1] if part in SPLITS), None):
        others = [part for part in source.name.split("/")[:-1] if part.lower() != folder]
        return SPLITS[folder], "", replace(source, stage=others[0] if others else ONE_STAGE)
    words = re.split(r"[-_.]", SHARD.sub("", name.stem))
    word = words.pop(-1 if words[-1] in SPLITS else 0)
    return SPLITS.get(word, ""), "-".join(words), source
