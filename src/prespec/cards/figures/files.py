"""The two kinds of card that hold a library's bytes: a picture, and a page with live charts.

Those bytes change with the library's version and the machine's fonts, so no check compares them
with a fresh drawing. They carry their own digest instead, which shows an edit.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property

from prespec.cards.figures import drawing, viewer
from prespec.cards.figures.chart import WIDTH, Chart

_STAMPED = re.compile(r"(.*)\n<!-- drawn from (\w+) as (\w+) -->", re.S)
_LIBRARY = re.compile(r'<script data-library="(\w*)">(.*?)</script>', re.S)
_MATH = re.compile(r"<math\b.*?</math>", re.S)


@dataclass(frozen=True)
class Picture:
    """An SVG file, stamped with the digest of the description that it was drawn from."""

    chart: Chart

    @cached_property
    def _description(self) -> str:
        is_alone = len(self.chart.panels) == 1
        return json.dumps(self.chart.spec(width=WIDTH + 110 if is_alone else WIDTH))

    def text(self) -> str:
        svg = drawing.themed_svg(self._description) if drawing.can_draw() else drawing.not_drawn()
        return f"{svg}\n<!-- drawn from {digest(self._description)} as {digest(svg)} -->\n"

    def matches(self, found: str) -> bool:
        stamped = _STAMPED.fullmatch(_normalised(found))
        wanted = (digest(self._description), digest(stamped[1]) if stamped else "")
        return stamped is not None and stamped.groups()[1:] == wanted


@dataclass(frozen=True)
class Page:
    """An HTML file whose text holds `viewer.script(...)`, which leaves a place for the library."""

    html: str

    @property
    def description(self) -> str:
        """All of it that no library wrote."""
        return _MATH.sub("<math/>", _normalised(self.html))

    def text(self) -> str:
        if viewer.LIBRARY not in self.html:
            return self.html
        library = drawing.library()
        tag = f'<script data-library="{digest(library)}">{library}</script>'
        return self.html.replace(viewer.LIBRARY, tag, 1)

    def matches(self, found: str) -> bool:
        found = _normalised(found)
        if library := _LIBRARY.search(found):
            if library[1] != digest(library[2]):
                return False
            found = found.replace(library[0], viewer.LIBRARY, 1)
        return Page(found).description == self.description


def awaits_drawing(found: str) -> bool:
    """Whether a file was written where nothing could be drawn, and can be drawn here."""
    lacks_library = f'<script data-library="{digest("")}">' in found
    return (lacks_library or found.startswith(drawing.NOT_DRAWN)) and drawing.can_draw()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _normalised(text: str) -> str:
    return text.replace("\r\n", "\n").rstrip()
