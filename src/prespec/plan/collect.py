"""What a study says of its script: how it takes arguments, and where it leaves its results."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from prespec import layout

KEPT_FOLDERS = (".git", ".dvc", layout.LOCAL, layout.REGISTRY, layout.POOLS, layout.RUNS)


class _Setting(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True
    )


class Arguments(_Setting):
    """How a script takes its settings."""

    style: Literal["--key value", "--key=value", "key=value", "+key=value", "++key=value"] = Field(
        "--key value", description="The form of each appended argument."
    )
    booleans: Literal["json", "python", "number", "flag", "no-flag"] = Field(
        "json",
        description="true, True, 1, a flag that is present or absent, or --key and --no-key.",
    )
    hyphens: bool = Field(False, description="Pass batch_size as --batch-size.")
    seed: Literal[False] | Annotated[str, Field(min_length=1)] = Field(
        "seed", description="The name of the seed's argument, or false if it takes none."
    )
    changed: list[str] = Field(
        [], description="Keys that the script changes before it logs them, such as a scaled rate."
    )


class Collect(_Setting):
    """Where one result and its curve are read from."""

    output: str | None = Field(None, description="A pattern for a line printed, or in `file`.")
    file: str | None = Field(None, description="A file, a pattern of files, or a folder of logs.")
    key: str | None = Field(None, description="Its key or column there, if not the result's name.")
    metric: str | None = Field(None, description="The name under which it is logged to MLflow.")
    run: Literal["first", "last"] | None = Field(
        None, description="Whose value counts, if several MLflow runs log it or files match."
    )
    take: Literal["last", "first", "min", "max"] = Field(
        "last", description="Which of the values is the result."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.metric and (self.output or self.file):
            raise ValueError("`metric` is read from MLflow, so give no `output` and no `file`")
        if self.key and (self.output or not self.file):
            raise ValueError("`key` names a value in a file, so give a `file` and no `output`")
        if self.run and self.output and not self.file:
            raise ValueError("`run` chooses among MLflow runs or files; for `output`, use `take`")
        if self.output:
            value_group(self.output)
        return self


def value_group(pattern: str) -> int:
    """The number of the group that holds the value. One named `step` may stand beside it."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"`output` is not a regular expression: {error}") from None
    groups = set(range(1, compiled.groups + 1)) - {compiled.groupindex.get("step")}
    if len(groups) != 1:
        raise ValueError(
            r"`output` needs one group around the value, as in 'val loss (\S+)', but has "
            rf"{len(groups)}. Write a step as (?P<step>\d+), and any other group as (?:...)"
        )
    return groups.pop()


def _check_output(text: str) -> str:
    """Outputs are moved, so none may be, hold or lie in a folder that others keep."""
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"expected a file or folder inside the workspace, but found {text!r}")
    for kept in map(PurePosixPath, KEPT_FOLDERS):
        if path.is_relative_to(kept) or kept.is_relative_to(path):
            raise ValueError(f"{text!r} is moved after each run, but {kept} must stay")
    return text


Outputs = Annotated[
    list[Annotated[str, AfterValidator(_check_output)]] | None,
    Field(description="Fixed files and folders that the script writes; [] if there are none."),
]
