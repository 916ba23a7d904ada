"""The one detector of secrets, for plans, records, logs, imports and MLflow.

A secret is known in three ways: by its issuer's prefix, by its place (a URL's password, or the
value of a setting such as `api_key`), or by being the value of such a setting in the environment.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

MASK = "***"
RESULT_MASK = "***secret***"  # in results, where three stars could be a result of their own
SHORTEST_SECRET = 6  # masking shorter values wherever they occur would garble ordinary text
ADVICE = (
    "Locks and cards are published and cannot be edited. Put it in an environment variable or in "
    ".env, and have the code read it there"
)

Keys = tuple[str | int, ...]

ISSUED = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|dt|rt|cbt)-[\w-]{20,}
      | hf_[A-Za-z0-9]{30,} | wandb_v1_\w{20,} | dapi[0-9a-f]{32} | pypi-AgE[\w-]{40,}
      | sk-(?:ant|proj|or|svcacct)-[\w-]{20,} | (?:sk-|gsk_|xai-|r8_|[sr]k_live_)[A-Za-z0-9]{24,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | ya29\.[\w-]{20,} | xox[abeprs]-[\w-]{10,}
      | hooks\.slack\.com/services/[\w/]{20,}
      | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*
      | -----BEGIN[ A-Z]*PRIVATE\ KEY-----(?:[\w\s+/=\\]*-----END[ A-Z]*KEY-----)?
    )""",
    re.VERBOSE | re.ASCII,
)
# Without a password, the user is a secret only in a web address: not in ssh://git@host.
URL_USER = re.compile(r"://(?=[^/\s@:]*:)([^/\s]+)@|(?:(?<=http)|(?<=https))://([^/\s]+)@")
URL_QUERY = re.compile(
    r"[?&;](?:[\w-]{0,40}(?:token|secret|password|signature|credential|api_?key)|sig|key)"
    r"=([^&\s'\"]+)",
    re.IGNORECASE,
)
BEARER = re.compile(r"(?:Bearer|Authorization\W{1,4}(?:Basic|[Tt]oken)) ([\w.~+/=-]{16,})")
HINTS = ("key", "token", "secret", "pass", "pwd", "pat", "auth", "credential")  # in a name
# As in `name=value`, `"name": "value"`, `--name value` and `"--name", "value"`.
SETTING = re.compile(
    rf"""(?<![\w.-]) (?P<option>--)? (?P<name>[\w.-]{{0,60}}?(?i:{"|".join(HINTS)})[\w.-]{{0,60}}+)
    (?P<sign>["']?\ ?[=:]\ ?["']? | (?(option)(?:\ |["'],\ ["'])|(?!)))
    (?!--)(?P<value>[^\s"',;&)]{{6,}})""",
    re.VERBOSE,
)
DVC_SETTING = re.compile(r"^\s*(\w+)\s*=\s*['\"]?(.*?)['\"]?\s*$", re.MULTILINE)
FOLDERS = re.compile(
    r"(?<![\w:/.*}])/(?:[\w.@+~-]+/)+|(?<=://)/(?:[\w.@+~-]+/)+"
    r"|\b[A-Za-z]:\\+(?:[\w.@+~-][\w .@+~-]{0,60}\\+)+"  # on Windows
)

# These read a name in lower case, with `_` between its words.
SERVICE = (
    "api|access|auth|bearer|secret|private|client|account|session|refresh|sas|bot|hub|hf|"
    "huggingface|github|gh|gitlab|wandb|comet|neptune|openai|anthropic|aws|azure|slack|kaggle"
)
SECRET_NAME = re.compile(
    rf"(?:(?:^|_)(?:(?:{SERVICE})_?(?:key|token|pat)|secret|credentials?|connection_string)"
    r"|password|passwd|passphrase|_pwd)$"
)
TOKEN_NAME = re.compile(r"(?:^|_)(?:token|pat|(?<=_)pass)$")
DOUBTFUL_NAME = re.compile(r"(?:^|_)(?:key|token|secret|password|pass|pat|auth|credential)(?:_|$)")
PUBLIC_NAME = re.compile(
    r"(?:^|_)(?:pad|eos|bos|unk|sep|cls|mask|special|stop|start|end|public|cache|hash|digest|"
    r"sha\d*|md5|fingerprint|checksum|commit|revision)(?:_|$)"
)
# A switch, a path, or a stand-in such as ${HF_TOKEN} or <eos>.
NO_SECRET = re.compile(
    r"(?i:true|false|none|null|auto)|\*+|\*{3}secret\*{3}|\$[A-Z_]+"
    r"|\$?\{[\w.:,-]*\}|<.*>|\[.*\]|(?:~|\.\.?)/.*|(?:/[a-z0-9_.-]+)+|.*\.(?:json|ya?ml|txt|pem)"
)
GENERATED = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{12}|[A-Za-z]{24}|(?:\d[A-Za-z]+){3}"
)
LONG = re.compile(r"(?![a-z]+(?:_[a-z]+)+$)[^\s/]{15,}")  # but not as in validation_accuracy
DIGEST = re.compile(r"(?:sha\d+|md5):[0-9a-f]+")


def is_masked(value: object) -> bool:
    """Whether a stored value lost a secret, so that nothing can be told by comparing it."""
    return isinstance(value, str) and RESULT_MASK in value


def is_secret_setting(name: str, value: str) -> bool:
    """`api_key` is a secret whatever it holds. With `token` or `sort_key`, the value decides."""
    words = _words(name)
    if not value or NO_SECRET.fullmatch(value):
        return False
    if SECRET_NAME.search(words):
        return True
    if PUBLIC_NAME.search(words) or DIGEST.fullmatch(value) or not re.fullmatch(r"\S{8,}", value):
        return False
    if TOKEN_NAME.search(words) and value.isascii() and not (value.isalpha() or value.isdigit()):
        return True
    return bool(DOUBTFUL_NAME.search(words) and GENERATED.search(value))


def find_secret(value: Any, root: Path | None = None) -> tuple[Keys, str] | None:
    """The place of the first secret in JSON-like data, and a clause that says how it was known."""
    redactor = Redactor(root)
    for keys, name, text in _texts(value):
        if is_secret_setting(name, text):
            return keys, f"it is the value of `{name}`"
        if why := next((why for _, _, why in redactor.spans(text)), None):
            return keys, why
    return None


class Redactor:
    """Also knows the secrets in the environment, and in a workspace's .env and DVC remotes."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._known = {
            secret: name
            for name, value in [*os.environ.items(), *(_stored_settings(root) if root else [])]
            for secret in _secrets_of(name, value)
            if len(secret) >= SHORTEST_SECRET
        }

    def spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start and end of each secret, and how it was known. They may overlap."""
        for secret, name in self._known.items():
            if secret in text:
                for match in re.finditer(re.escape(secret), text):
                    yield *match.span(), f"it holds the value of {name}"
        yield from _evident_spans(text)

    def text(self, text: str, mask: str = MASK) -> str:
        pieces, done = [], 0
        for start, end, _ in sorted(self.spans(text)):
            if start >= done:
                pieces += [text[done:start], mask]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def data(self, value: Any, redact: Callable[[str], str] | None = None) -> Any:
        """Results and tables. A column called `token` or `key` is data, so names decide nothing."""
        if isinstance(value, Mapping):
            return {key: self.data(item, redact) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, redact) for item in value]
        if not isinstance(value, str):
            return value
        return redact(value) if redact else self.text(value, RESULT_MASK)

    def settings(self, value: Any, name: str = "") -> Any:
        """Parameters, of which a name such as `api_key` also marks a secret."""
        if isinstance(value, Mapping):
            return {key: self.settings(item, str(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.settings(item, each) for each, item in _named_items(value, name)]
        if isinstance(value, str) and is_secret_setting(name, value):
            return RESULT_MASK
        return self.data(value)

    def reason(self, text: str) -> str:
        """Text fit for a record: paths become relative to the workspace, or bare file names."""
        text = self.text(text)
        if self._root:
            text = text.replace(f"{self._root}/", "").replace(str(self._root), ".")
        return FOLDERS.sub("", re.sub(rf"{re.escape(str(Path.home()))}(?![\w/])", "~", text))


def _evident_spans(text: str) -> Iterator[tuple[int, int, str]]:
    """The secrets that show themselves. Cheap tests come first, since every log line gets here."""
    if len(text) < SHORTEST_SECRET:
        return
    for match in ISSUED.finditer(text):
        yield *match.span(), "it has the form of an access token"
    if "://" in text:
        for match in (*URL_USER.finditer(text), *URL_QUERY.finditer(text)):
            if not NO_SECRET.fullmatch(match[match.lastindex or 0].rpartition(":")[2]):
                yield *match.span(match.lastindex or 0), "a URL holds a user, password or signature"
    if "Bearer " in text or "Authorization" in text:
        for match in BEARER.finditer(text):
            yield *match.span(1), "it is an authorization header"
    lower = text.lower()
    if any(hint in lower for hint in HINTS):
        for match in SETTING.finditer(text):
            name, sign, value = match.group("name", "sign", "value")
            is_prose = sign == ": " and value.isalpha()
            if not is_prose and is_secret_setting(name, value):
                yield *match.span("value"), f"it is the value of `{name}`"


def _texts(value: Any, keys: Keys = (), name: str = "") -> Iterator[tuple[Keys, str, str]]:
    if isinstance(value, str):
        yield keys, name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts(item, (*keys, key), str(key))
    elif isinstance(value, list):
        for index, (each, item) in enumerate(_named_items(value, name)):
            yield from _texts(item, (*keys, index), each)


def _named_items(items: list[Any], name: str) -> Iterator[tuple[str, Any]]:
    """An item has its list's name or, in a command line, that of the option before it."""
    option = None
    for item in items:
        is_option = isinstance(item, str) and item.startswith("--")
        yield "" if is_option else option or name, item
        option = item[2:] if is_option and "=" not in item else None


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()


def _secrets_of(name: str, value: str) -> list[str]:
    """The environment is where secrets are kept, so there a long value is doubt enough."""
    words = _words(name)
    is_long = (
        DOUBTFUL_NAME.search(words) and not PUBLIC_NAME.search(words) and LONG.fullmatch(value)
    )
    found = [value, *value.splitlines()] if is_long or is_secret_setting(name, value) else []
    found += [value[start:end].rpartition(":")[2] for start, end, _ in _evident_spans(value)]
    return [*found, *map(unquote, found)]


def _stored_settings(root: Path) -> Iterator[tuple[str, str]]:
    for file in (root / ".dvc").glob("config*"):
        yield from DVC_SETTING.findall(file.read_text(encoding="utf-8", errors="replace"))
    for file in (*root.glob(".env*"), *root.glob("*.env"), *root.glob("*/.env")):
        if os.access(file, os.R_OK) and file.is_file() and "example" not in file.name:
            from dotenv import dotenv_values

            with file.open(encoding="utf-8", errors="replace") as stream:
                values = dotenv_values(stream=stream, interpolate=False)
            yield from ((name, value) for name, value in values.items() if value)
