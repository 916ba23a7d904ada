"""When a run started, as trackers and spreadsheets write it."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from prespec.errors import BadInput
from prespec.importing.cells import is_empty, label
from prespec.importing.options import Options

YEAR_2001 = 1e9  # in Unix time. A smaller number is a duration, not a time
DAY_AND_MONTH = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
SPREADSHEET_DAYS = range(36_526, 73_051)  # from 2000 to 2100
SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class Clock:
    """Reads one column's times. Those that name no zone are this machine's, or `--timezone`'s."""

    def __init__(self, cells: Iterable[Any], options: Options) -> None:
        self._zone = zone(options.timezone)
        self.is_naive = False  # whether a time has been read that named no zone
        dates = filter(None, (DAY_AND_MONTH.match(c.strip()) for c in cells if isinstance(c, str)))
        shown = {
            "dmy" if int(d[1]) > 12 else "mdy" for d in dates if max(map(int, d.groups())) > 12
        }
        self._order = options.dates or (shown.pop() if len(shown) == 1 else None)

    def read(self, cell: Any) -> datetime | None:
        if is_empty(cell) or cell == "NaT":
            return None
        try:
            moment = self._parse(cell)
            if moment.tzinfo is None:
                self.is_naive = True
                moment = moment.replace(tzinfo=self._zone)
            return moment.astimezone(UTC)
        except BadInput:
            raise
        except ValueError, OverflowError, OSError:
            raise BadInput(
                f"its start, {label(cell)!r:.60}, is not a time such as 2026-03-01 14:30:00. Name "
                "another column with `--column started=COLUMN`, or none with `--column started=`."
            ) from None

    def _parse(self, cell: Any) -> datetime:
        text = cell.isoformat() if isinstance(cell, date) else label(cell)
        if re.fullmatch(r"[\d,.' ]+([eE]\+?\d+)?", text) and not DAY_AND_MONTH.match(text):
            if moment := unix_time(text):
                return moment
            if re.fullmatch(r"\d{5}([.,]\d+)?", text) and int(text[:5]) in SPREADSHEET_DAYS:
                return SPREADSHEET_EPOCH + timedelta(
                    seconds=round(float(text.replace(",", ".")) * 86400)
                )
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._parse_typed(text)

    def _parse_typed(self, text: str) -> datetime:
        from dateutil.parser import parse

        found = DAY_AND_MONTH.match(text)
        if found and not self._order and int(found[1]) != int(found[2]):
            raise BadInput(
                f"in {text!r} either the day or the month may come first. Say which, with "
                "`--dates dmy` or `--dates mdy`."
            )
        if not (found or re.search(r"\d{4}", text)):  # dateutil would put in today's date
            raise ValueError(text)
        return parse(text, dayfirst=bool(found) and self._order == "dmy")


def unix_time(cell: Any) -> datetime | None:
    """From seconds or milliseconds since 1970."""
    try:
        number = float(cell)
    except TypeError, ValueError:
        return None
    seconds = number / 1000 if number >= 1000 * YEAR_2001 else number
    return datetime.fromtimestamp(seconds, UTC) if YEAR_2001 <= seconds < 10 * YEAR_2001 else None


def zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise BadInput(
            f"--timezone: unknown zone {name!r}. Expected a name such as UTC or Europe/Paris."
        ) from None
