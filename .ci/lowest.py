"""Prints pip constraints that hold each direct dependency at its lower bound."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
pins = Path("constraints.txt").read_text().splitlines()
for line in project["dependencies"] + project["optional-dependencies"]["lab"]:
    needed = Requirement(line)
    if needed.name == "torch":
        print(*(pin for pin in pins if pin.startswith("torch==")), sep="\n")
    else:
        lowest = next(each.version for each in needed.specifier if each.operator in (">=", "=="))
        print(f"{needed.name}=={lowest}")
