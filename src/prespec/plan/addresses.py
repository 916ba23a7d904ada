"""The URL of a timestamp authority or of a beacon's relay."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def check_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected a URL that starts with http:// or https://")
    return url


Address = Annotated[str, AfterValidator(check_address)]
