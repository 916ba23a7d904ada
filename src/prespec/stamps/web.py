"""The one request that is made of an authority or a beacon, bounded in time and in size."""

import queue
import threading
from urllib.parse import urlsplit

from prespec.errors import PrespecError

PATIENCE_SECONDS = 10.0
LONGEST_REPLY = 100_000  # bytes; a token with its certificates has about 6,000


class NoReply(PrespecError):
    """A service was down, slow or wrong. The message is a clause, and quotes no password."""


def host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def request(url: str, body: bytes | None = None, content_type: str | None = None) -> bytes:
    """A thread makes it, since a socket's timeout would not end a reply that trickles."""
    outcome: queue.SimpleQueue[bytes | NoReply] = queue.SimpleQueue()

    def ask() -> None:
        try:
            outcome.put(_exchange(url, body, content_type))
        except NoReply as error:
            outcome.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        reply = outcome.get(timeout=PATIENCE_SECONDS)
    except queue.Empty:
        raise NoReply(f"it gave no answer in {PATIENCE_SECONDS:g} s") from None
    if isinstance(reply, NoReply):
        raise reply
    return reply


def _exchange(url: str, body: bytes | None, content_type: str | None) -> bytes:
    import requests

    try:
        with requests.request(
            "POST" if body else "GET",
            url,
            data=body,
            headers={"Content-Type": content_type} if content_type else {},
            timeout=2 * PATIENCE_SECONDS,
            allow_redirects=False,  # only the address that the user named is contacted
            stream=True,
        ) as response:
            if response.status_code != 200:
                raise NoReply(f"it answered with HTTP status {response.status_code}")
            content = b""
            for chunk in response.iter_content(8192):
                content += chunk
                if len(content) > LONGEST_REPLY:
                    raise NoReply(f"its answer is longer than {LONGEST_REPLY:,} bytes")
            return content
    except (OSError, ValueError) as error:
        raise NoReply(f"the connection failed ({type(error).__name__})") from None
