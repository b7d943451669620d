"""Date and time formats, and reading text in them.

Fields are cut out of the text and added up, since each engine's own parser is lenient in its own way.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from dq_spark.sql import regex
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import NULL, Sql, listed, sql, when

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_OFFSET = "Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?"


def _any_case(words: list[str]) -> str:
    return "|".join("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in words)


# Each field's expression, and its width where that is fixed.
_FIELDS: dict[str, tuple[str, int | None]] = {
    "year": ("[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9]", 4),
    "year2": ("[0-9]{2}", 2),
    "month": ("0[1-9]|1[0-2]", 2),
    "month1": ("1[0-2]|0?[1-9]", None),
    "month_short": (_any_case([month[:3] for month in MONTHS]), 3),
    "month_long": (_any_case(MONTHS), None),
    "day": ("0[1-9]|[12][0-9]|3[01]", 2),
    "day1": ("[12][0-9]|3[01]|0?[1-9]", None),
    "hour": ("[01][0-9]|2[0-3]", 2),
    "hour1": ("1[0-9]|2[0-3]|0?[0-9]", None),
    "minute": ("[0-5][0-9]", 2),
    "second": ("[0-5][0-9]", 2),
    "fraction": ("[0-9]{1,9}", None),
    "half": ("[AaPp][Mm]", 2),
    "offset": (_OFFSET, None),
}
_SPELLINGS = {
    "yyyy": "year", "yy": "year2", "mmmm": "month_long", "mmm": "month_short", "mon": "month_short", "mm": "month",
    "m": "month1", "dd": "day", "d": "day1", "hh24": "hour", "hh": "hour", "h": "hour1", "mi": "minute",
    "ss": "second", "a": "half", "xxx": "offset", "xx": "offset", "x": "offset", "z": "offset",
}  # fmt: skip
_TOKEN = re.compile(r"'[^']*'|hh24|mon|mi|([a-z])\1*|.", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class TimeFormat:
    text: str
    regex: str
    fields: tuple[tuple[str, int | None], ...]
    """The fields in the order of the expression's groups, each with its position where that is fixed."""
    sortable: str | None = None
    """A template for the leading fields of a time, if text in this format sorts by time."""

    def has(self, field: str) -> bool:
        return any(name.startswith(field) for name, _ in self.fields)

    def prefix(self, time: datetime) -> str:
        assert self.sortable
        return self.sortable.format(time)


def _iso(text: str, time: str) -> TimeFormat:
    year, month, day, hour, minute, second, fraction, offset = (
        f"({_FIELDS[name][0]})" for name in ("year", "month", "day", "hour", "minute", "second", "fraction", "offset")
    )
    clock = rf"(?:[T ]{hour}:{minute}(?::{second}(?:\.{fraction})?)? ?{offset}?){time}"
    fields = (("year", 1), ("month", 6), ("day", 9), ("hour", 12), ("minute", 15))
    rest = (("second", None), ("fraction", None), ("offset", None))
    return TimeFormat(text, f"{year}-{month}-{day}{clock}", fields + rest, "{0.year:04}-{0.month:02}-{0.day:02}")


ISO = _iso("YYYY-MM-DD", "?")
ISO_TIMESTAMP = _iso("YYYY-MM-DD HH:MM:SS", "")
_DATES = (
    *("YYYYMMDD", "YYYY-M-D", "YYYY/M/D", "YYYY.M.D"),
    *(f"{order}{mark}YYYY".replace(" ", mark) for mark in "/-." for order in ("D M", "M D")),
    *("D-MMM-YYYY", "D MMM YYYY", "D MMMM YYYY", "MMM D, YYYY", "MMMM D, YYYY", "D-MMM-YY", "D/M/YY", "M/D/YY"),
)
_CLOCKS = (" H:mm", " H:mm:ss", " H:mm:ss.SSS", " H:mm a", " H:mm:ss a")
COMMON_FORMATS = (*_DATES, "YYYYMMDDHHmmss", *(day + clock for day in _DATES for clock in _CLOCKS))


def in_both_orders(formats: Sequence[str]) -> bool:
    return {"D", "M"} <= {format[:1] for format in formats if "MMM" not in format}


@lru_cache(maxsize=256)
def parse_format(text: str) -> TimeFormat:
    """Read a format in either common spelling, YYYY-MM-DD or yyyy-MM-dd. Raises ValueError."""
    pieces: list[tuple[str | None, str]] = []
    for token in (match[0] for match in _TOKEN.finditer(text)):
        pieces.append(_piece(token, [field for field, _ in pieces if field], text))
    fields: list[tuple[str, int | None]] = []
    position: int | None = 1
    for field, literal in pieces:
        width = _FIELDS[field][1] if field else len(literal)
        if field:
            fields.append((field, position if width else None))
        position = position + width if position is not None and width is not None else None
    expression = "".join(f"({_FIELDS[field][0]})" if field else regex.escape(literal) for field, literal in pieces)
    parsed = TimeFormat(text, expression, tuple(fields), _sortable(pieces))
    if not parsed.has("year") or (parsed.has("day") and not parsed.has("month")):
        raise ValueError(f'the format "{text}" needs a year, and a month if it has a day, as in YYYY-MM-DD')
    return parsed


def _piece(token: str, earlier: list[str], text: str) -> tuple[str | None, str]:
    last = earlier[-1] if earlier else ""
    if not token[0].isalpha() or token == "T" or not token.isascii():
        return None, token[1:-1] if len(token) > 1 and token[0] == "'" else token
    if token.lower() == "mm" and last.startswith("hour"):
        field = "minute"
    elif last == "second" and set(token.lower()) in ({"s"}, {"f"}):
        field = "fraction"
    else:
        field = _SPELLINGS.get(token.lower(), "")
    if not field or any(seen[:3] == field[:3] for seen in earlier):
        raise ValueError(f'the format "{text}" has an unknown or repeated part "{token}". Use YYYY, MM, DD, HH, mm, ss')
    return field, ""


def _sortable(pieces: list[tuple[str | None, str]]) -> str | None:
    wanted = {"year": "{0.year:04}", "month": "{0.month:02}", "day": "{0.day:02}"}
    template = pending = ""
    for field, literal in pieces:
        if field is None:
            pending += literal.replace("{", "{{").replace("}", "}}")
        elif field == next(iter(wanted), None):
            template, pending = template + pending + wanted.pop(field), ""
        else:
            break
    return template or None


@dataclass(frozen=True)
class Reading:
    """Text read as a time. `seconds` is the wall clock since 1970, and null when the text does not fit."""

    seconds: Sql
    offset: Sql
    """Seconds ahead of UTC; null when the text gives none."""
    fraction: Sql

    def utc(self, exact: bool = False) -> Sql:
        seconds = self.seconds if self.offset == NULL else sql("({} - COALESCE({}, 0))", self.seconds, self.offset)
        return sql("({} + {})", seconds, self.fraction) if exact else seconds


def read_time(dialect: Dialect, text: Sql, format: TimeFormat) -> Reading:
    whole = regex.whole(format.regex)
    cut = {
        name: dialect.substring(text, position, _FIELDS[name][1] or 0)
        if position
        else dialect.extract(text, whole, group)
        for group, (name, position) in enumerate(format.fields, 1)
    }

    def number(part: Sql) -> Sql:
        return sql("COALESCE({}, 0)", dialect.convert(sql("NULLIF({}, '')", part), dialect.BIGINT))

    terms = [sql("{} * 86400", dialect.cast(dialect.epoch_days(_date(dialect, text, format, cut)), dialect.BIGINT))]
    if hour := cut.get("hour") or cut.get("hour1"):
        hours = number(hour)
        if "half" in cut:
            afternoon = sql("CASE WHEN LOWER({}) = 'pm' THEN 12 ELSE 0 END", cut["half"])
            hours = sql("(CASE WHEN {0} = 12 THEN 0 WHEN {0} BETWEEN 1 AND 11 THEN {0} END + {1})", hours, afternoon)
        terms.append(sql("{} * 3600", hours))
    terms += [sql("{} * {}", number(cut[name]), unit) for name, unit in (("minute", 60), ("second", 1)) if name in cut]
    fits = dialect.matches(text, whole)
    offset, fraction = NULL, Sql("0")
    if zone := cut.get("offset"):
        digits = sql("REPLACE({}, ':', '')", zone)
        size = sql("({} * 3600 + {} * 60)", *(number(dialect.substring(digits, start, 2)) for start in (2, 4)))
        sign = dialect.substring(zone, 1, 1)
        signed = sql("CASE {0} WHEN 'Z' THEN 0 WHEN '+' THEN {1} WHEN '-' THEN -{1} END", sign, size)
        offset = when(fits, signed)
    if "fraction" in cut:
        decimals = dialect.concat(dialect.text("0."), sql("COALESCE({}, '')", cut["fraction"]), dialect.text("0"))
        fraction = when(fits, dialect.convert(decimals, dialect.FRACTION))
    return Reading(when(fits, listed(terms, " + ")), offset, fraction)


def _date(dialect: Dialect, text: Sql, format: TimeFormat, cut: dict[str, Sql]) -> Sql:
    if format.sortable == ISO.sortable:
        return dialect.read_date(dialect.substring(text, 1, 10))
    year = cut.get("year") or dialect.concat(dialect.text("20"), cut["year2"])
    first, dash = dialect.text("01"), dialect.text("-")
    month, day = (
        cut.get(name) or (dialect.pad(cut[f"{name}1"], 2) if f"{name}1" in cut else first) for name in ("month", "day")
    )
    if word := cut.get("month_short") or cut.get("month_long"):
        arms = (sql("WHEN {} THEN {}", dialect.text(m[:3]), dialect.text(f"{n:02}")) for n, m in enumerate(MONTHS, 1))
        month = sql("CASE LOWER({}) {} END", dialect.substring(word, 1, 3), listed(arms, " "))
    return dialect.read_date(dialect.concat(year, dash, month, dash, day))
