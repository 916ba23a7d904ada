"""The paths that a program's arguments and a script's text name.

Nothing reports what a program that is not Python opens, so these stand for it.
"""
# pathlib is too slow for what runs at every open.
# ruff: noqa: PTH100, PTH109, PTH110, PTH112, PTH118, PTH119, PTH120, PTH122, PTH123, PTH207

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from .scope import PROSE

# Libraries start these to learn about the machine or the repository.
ONLY_ASKING = ("git", "uname", "file", "ldconfig", "lscpu", "nvidia-smi", "sysctl")
SUFFIXES = (".sh", ".bash", ".zsh", ".R", ".r", ".jl", ".js", ".mjs", ".pl", ".rb", ".lua", ".m")
LONGEST_SCRIPT_BYTES = 1 << 18
COMMENT = re.compile(r"(^|\s)(#|//).*")
SHELL_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\w+")
WORD = re.compile(r"""[^\s"'`=,;:()<>|&\[\]{}]+""")
QUOTED = re.compile(r"""(?<=")[^"\n]+(?=")|(?<=')[^'\n]+(?=')""")
REDIRECTION = re.compile(r""">>?\s*("[^"\n]*"|[^\s;|&]+)""")


def in_arguments(words: list[str], cwd: str) -> Iterator[str]:
    """Whole arguments, the values of `--key=value`, and the words of a line for a shell."""
    for flag, word in zip(["", *words], words):  # noqa: B905
        if flag in ("-c", "-e", "-lc", "-ec"):
            if not os.path.basename(words[0]).startswith("python"):
                yield from in_text(word, [cwd])
        elif flag or "/" in word:  # a bare first word is found on PATH
            for text in {word, word.rpartition("=")[2]}:
                if text and not text.startswith("-"):
                    yield from expanded(os.path.abspath(os.path.join(cwd, text)))


def in_script(path: str) -> Iterator[str]:
    """What a script names, from the working folder or its own. Python is read for its imports."""
    suffix = os.path.splitext(path)[1]
    if suffix and suffix not in SUFFIXES:
        return
    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read(LONGEST_SCRIPT_BYTES)
    if suffix or text.startswith("#!"):
        yield from in_text(text, [os.getcwd(), os.path.dirname(path)], suffix)


def in_text(text: str, folders: list[str], suffix: str = "") -> Iterator[str]:
    """Words that are files, or folders if they have a slash. A variable stands for any name."""
    text = SHELL_VARIABLE.sub("*", REDIRECTION.sub("", COMMENT.sub("", text)))
    for word in {*WORD.findall(text), *QUOTED.findall(text)}:
        word = re.sub(r"^\*?/", "", word) if not os.path.exists(word) else word  # $HERE/train.sh
        if PROSE.search(word) or "\0" in word or not re.search(r"\w", word):
            continue
        if word.startswith("*") and not word.startswith("*."):
            continue
        for path in (os.path.abspath(os.path.join(folder, word)) for folder in folders):
            if "/" in word and os.path.isdir(path):
                yield path
            else:
                yield from filter(os.path.isfile, {*expanded(path), path + suffix})


def expanded(path: str) -> list[str]:
    if "*" not in path:
        return [path]
    import glob

    return [each for each in glob.glob(path, recursive=True) if not PROSE.search(each)]
