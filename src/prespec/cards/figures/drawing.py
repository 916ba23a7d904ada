"""All that calls vl-convert, which runs Vega-Lite in V8. It starts at the first chart drawn."""

import logging
import os
import re
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version

import psutil
from platformdirs import user_cache_path

from prespec.cards.figures.chart import DARK, INK, PAPER
from prespec.errors import PrespecError
from prespec.layout import write_atomically

log = logging.getLogger(__name__)
SWITCH = "PRESPEC_DRAW_LATER"  # if set, cards get stand-ins until a command without it draws them
ADDRESS_SPACE = 72 * 2**30  # V8 reserves 64 GiB that it never touches, and aborts if refused
CANNOT_DRAW = (
    "charts cannot be drawn under this limit on address space (ulimit -v), "
    f"which must be {ADDRESS_SPACE >> 30} GiB or more"
)
NOT_DRAWN = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="440" height="40" font-family="sans-serif">'
    f'<rect width="440" height="40" fill="{PAPER}"/><text x="10" y="25" fill="{INK}">'
    "Not drawn yet. Run: prespec cards</text></svg>"
)


def can_draw() -> bool:
    return not os.environ.get(SWITCH) and _has_room()


def _has_room() -> bool:
    if not hasattr(psutil, "RLIMIT_AS"):  # this system has no such limit
        return True
    limit, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
    return limit == psutil.RLIM_INFINITY or limit >= ADDRESS_SPACE


@cache
def not_drawn() -> str:
    """What stands in for a picture. The warning is given once."""
    if not os.environ.get(SWITCH):
        log.warning("The cards are written, but %s. Run `prespec cards` without it.", CANNOT_DRAW)
    return NOT_DRAWN


@lru_cache(maxsize=256)
def svg(description: str) -> str:
    if not _has_room():
        raise PrespecError(CANNOT_DRAW)
    import vl_convert

    try:
        return vl_convert.vegalite_to_svg(description, allowed_base_urls=[])
    except ValueError as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise PrespecError(f"a chart could not be drawn: {cause}") from None


def themed_svg(description: str) -> str:
    """A picture that follows its reader's theme, with coordinates to a tenth of a pixel."""
    drawn = re.sub(r' (?:d|transform)="[^"]*"', _rounded, svg(description))
    drawn = re.sub(r'(id="|url\(#)gradient_\d+', r"\1gradient", drawn)  # V8 counts them up
    return drawn.replace(">", f"><style>{dark_theme('')}</style>", 1)


def _rounded(attribute: re.Match[str]) -> str:
    return re.sub(r"(\.\d\d)\d+(?![\de])", r"\1", attribute[0])


def dark_theme(scope: str) -> str:
    """CSS that swaps a drawn chart's colours for their dark ones."""
    rules = "".join(
        f'{scope}[{paint}="{light}"]{{{paint}:{dark}}}'
        for light, dark in DARK.items()
        for paint in ("fill", "stroke")
    )
    return f"@media screen and (prefers-color-scheme:dark){{{rules}}}"


def pdf(description: str, points: float) -> bytes:
    """So many points wide, with its fonts embedded."""
    import vl_convert

    return vl_convert.svg_to_pdf(_resized(svg(description), points))


def png(description: str, points: float) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(_resized(svg(description), points), ppi=300)


def _resized(drawn: str, width: float) -> str:
    def size(found: re.Match[str]) -> str:
        return f'width="{width}" height="{float(found[2]) * width / float(found[1]):.1f}"'

    return re.sub(r'width="([\d.]+)" height="([\d.]+)"', size, drawn, count=1)


def library() -> str:
    """Vega for a browser. Bundling it takes over a second, so each user's cache keeps a copy."""
    kept = user_cache_path("prespec") / f"vega-{version('vl-convert-python')}.js"
    if os.environ.get(SWITCH):
        return ""
    with suppress(OSError):
        return kept.read_text("utf-8")
    if not can_draw():
        not_drawn()
        return ""
    bundle = _bundle()
    with suppress(OSError):  # a home that cannot be written to only costs time
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, bundle.encode())
    return bundle


@cache
def _bundle() -> str:
    import vl_convert

    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub wants a snippet
    return bundle.replace("</script", r"<\/script").replace("\r\n", "\n")
