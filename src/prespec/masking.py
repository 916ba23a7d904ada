"""Keeps passwords, tokens and this machine's paths out of logs, records and messages."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

MASK = "***"
SHORTEST_SECRET = 6  # masking shorter values would garble ordinary words and numbers

SECRET_NAME = re.compile(
    r"(?:(?:^|_)(?:token|key|pass|credentials?|connection_string)|secret|password|passwd"
    r"|apikey)(?:$|_)",
    re.IGNORECASE,
)
URL_USER = re.compile(r"(?<=://)[^/\s]+(?=@)")
URL_QUERY = re.compile(
    r"([?&;][\w-]*(?:token|key|secret|password|signature|sig|credential)=)([^&\s'\"]+)",
    re.IGNORECASE,
)
DVC_SETTING = re.compile(r"^\s*(\w+)\s*=\s*['\"]?(.*?)['\"]?\s*$", re.MULTILINE)
FOLDERS = re.compile(r"(?<![\w:/.*])/(?:[\w.@+~-]+/)+|(?<=://)/(?:[\w.@+~-]+/)+")


class Redactor:
    """Knows the secrets in the environment and in a workspace's DVC remotes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        settings = list(os.environ.items())
        for file in (root / ".dvc").glob("config*"):
            settings += DVC_SETTING.findall(file.read_text(encoding="utf-8"))
        secrets = {secret for name, value in settings for secret in _secrets(name, value)}
        long_enough = (secret for secret in secrets if len(secret) >= SHORTEST_SECRET)
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        if "://" in text:
            text = URL_QUERY.sub(rf"\1{MASK}", URL_USER.sub(MASK, text))
        return text

    def data(self, value: Any, redact: Callable[[str], str] | None = None) -> Any:
        """Redact all the text in JSON-like data, by default with `text`."""
        if isinstance(value, Mapping):
            return {key: self.data(item, redact) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, redact) for item in value]
        return (redact or self.text)(value) if isinstance(value, str) else value

    def reason(self, text: str) -> str:
        """Text fit for a record: paths become relative to the workspace, or bare file names."""
        text = self.text(text).replace(f"{self._root}/", "").replace(str(self._root), ".")
        return FOLDERS.sub("", re.sub(rf"{re.escape(str(Path.home()))}(?![\w/])", "~", text))


def _secrets(name: str, value: str) -> list[str]:
    found = [value, *value.splitlines()] if SECRET_NAME.search(name) else []
    found += [user.rpartition(":")[2] for user in URL_USER.findall(value)]
    found += [secret for _, secret in URL_QUERY.findall(value)]
    return [*found, *map(unquote, found)]
