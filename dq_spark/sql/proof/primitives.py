"""The probes of the primitives that rules, slices, filters, monitors and comparisons are built on.

Each answer follows from the primitive's meaning in `Dialect`, and is the same for every engine.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import STAR, TRUE, Sql, flag, sql
from dq_spark.sql.proof.probes import NAN, NO_NUMBER, NO_TEXT, ROWS, Family, Loose, Null, Probe, shown

Ask = Callable[..., Sql | None]

_DAY, _TIME = date(2024, 2, 29), datetime(2024, 2, 29, 23, 59, 59, 999_999)
_INSTANT = datetime(2024, 3, 1, 4, 59, 59, 999_999, timezone(timedelta(hours=5)))
_AWKWARD = 'it\'s \\ "a" ? ${b}\n-- /* c'
_UNKNOWN = Null(True)
_K = Sql("dq__k")


def _probes(features: str, doing: str, ask: Ask, *cases: tuple[Any, ...], of: Kind | None = None) -> list[Probe]:
    """Each case is some inputs, and then the answer."""
    return [
        Probe(tuple(features.split()), doing, ask, case[:-1], case[-1], " and ".join(map(shown, case[:-1])), of)
        for case in cases
    ]


def _by_kind(features: str, doing: str, ask: Ask, cases: dict[Kind, list[tuple[Any, ...]]]) -> list[Probe]:
    return [
        probe
        for kind, some in cases.items()
        for probe in _probes(features, f"{doing} ({kind.value})", ask, *some, of=kind)
    ]


def _itself(dialect: Dialect, value: Value) -> Sql:
    return value.sql


def _compared(sign: str, form: Callable[[Dialect, Value], Sql]) -> Ask:
    return lambda d, left, right: sql(f"{{}} {sign} {{}}", form(d, left), form(d, right))


def _in_full(dialect: Dialect, whole_number: Sql) -> Sql:
    return dialect.portable(Value(whole_number, Kind.DECIMAL, "decimal(38,0)"))


def _matching(java: str, *cases: tuple[Any, ...], ignore_case: bool = False) -> list[Probe]:
    def ask(d: Dialect, text: Value) -> Sql:
        return d.matches(d.exact(text), java, ignore_case)

    return _probes("matches", f"match patterns (such as {java})", ask, *cases)


def _like(pattern: Callable[[Dialect], str], *cases: tuple[Any, ...]) -> list[Probe]:
    return _probes("like", "match prefixes, suffixes and like", lambda d, s: d.like(d.exact(s), pattern(d)), *cases)


def _of_numbers(dialect: Dialect, output: str, changed: Callable[[Sql], Sql] = lambda query: query) -> Sql:
    ordered = sql("SELECT {0} FROM ({1}) dq__all", _K, dialect.numbers(5, _K))
    return sql(f"SELECT {output} FROM ({{1}}) dq__some", _K, changed(ordered))


def _repeated(dialect: Dialect) -> Sql:
    rows = dialect.repeated(sql("({}) dq__all", dialect.numbers(2, _K)), 3, Sql("dq__copy"))
    return sql("SELECT SUM(dq__copy + 1) FROM {}", rows)


def _of_group(dialect: Dialect) -> Sql:
    texts = sql("SELECT {} AS dq__s FROM ({}) dq__all", dialect.text("a"), dialect.numbers(2, _K))
    groups = sql("SELECT {} AS dq__g FROM ({}) dq__texts GROUP BY dq__s", dialect.of_group(Sql("dq__s")), texts)
    return sql("SELECT MIN(dq__g) FROM ({}) dq__groups", groups)


def _hour_in_utc(dialect: Dialect, time: Value) -> Sql | None:
    if dialect.traits.is_spark_sql:  # nothing is translated for it
        return None
    hour = exp.Extract(this=exp.var("HOUR"), expression=exp.var(dialect.in_utc(time.sql).text))
    return Sql(hour.sql(dialect.parser))


def _keys_collide(d: Dialect, *keys: Value) -> Sql | None:
    left, right = d.key_hash(keys[:2]), d.key_hash(keys[2:])
    return left and right and sql("{} = {}", left, right)


# fmt: off
_VALUES = [
    *_probes("text literal quote", "write text", _itself, (_AWKWARD, _AWKWARD)),
    *_probes("number", "write numbers", lambda d, a, b: sql("{} + {} = {}", a.sql, b.sql, d.number(Decimal("0.3"))),
             (Decimal("0.1"), Decimal("0.2"), True)),
    *_probes("number", "write numbers", lambda d, a, b: sql("{} > {}", a.sql, b.sql), (2**53 + 1, 2**53, True)),
    *_probes("floating", "write floats", _itself, (1.5e300, 1.5e300), (-0.123456789012345, -0.123456789012345)),
    *_probes("boolean", "write booleans", lambda d, b: sql("{} = {}", b.sql, d.boolean(True)),
             (True, True), (False, False)),
    *_probes("cast", "convert numbers", lambda d, n: sql("{} - 4000000000", d.cast(n.sql, d.BIGINT)),
             (4_000_000_007, 7)),
    *_probes("cast", "convert numbers", lambda d, n: sql("{} / 3", d.cast(n.sql, d.DOUBLE)), (1, 1 / 3)),
    *_probes("cast", "convert numbers", lambda d, n: d.cast(n.sql, d.TEXT), (-12, "-12")),
    *_probes("convert", "read text as a number", lambda d, s: d.convert(s.sql, d.DECIMAL),
             ("-1234.000001", -1234.000001), (NO_TEXT, NO_NUMBER)),
    *_probes("convert", "read text as a number", lambda d, s: d.convert(s.sql, d.DOUBLE), ("1.5e3", 1500)),
    *_probes("not_true", "tell true from null", lambda d, n: d.not_true(sql("{} > 0", n.sql)),
             (1, False), (0, True), (NO_NUMBER, True)),
    *_probes("same", "compare with nulls", lambda d, a, b: d.not_true(d.same(a.sql, b.sql)),
             (1, 1, False), (1, 2, True), (1, NO_NUMBER, True), (NO_NUMBER, NO_NUMBER, False)),
    *_probes("among", "look a value up in a list", lambda d, n: d.among(n.sql, [d.number(1), d.number(2)]),
             (2, True), (3, False), (NO_NUMBER, _UNKNOWN)),
    *_by_kind("missing", "find missing values", lambda d, v: d.missing(v), {
        Kind.TEXT: [("", True), (NO_TEXT, True), (" ", False), ("a", False)],
        Kind.FLOAT: [(NAN, True), (Null(0.5), True), (0.0, False)],
        Kind.INTEGER: [(NO_NUMBER, True), (0, False)],
    }),
    *_probes("is_empty", "find empty text", lambda d, s: sql("{} IS NULL OR {}", s.sql, d.is_empty(s)),
             ("", True), (" ", False)),
    *_probes("is_nan", "find NaN", lambda d, x: d.is_nan(x), (NAN, True), (0.5, False), of=Kind.FLOAT),
    *_probes("nan_last", "order NaN", lambda d, x: sql("{} > {}", d.nan_last(x), d.floating(1e300)),
             (NAN, True), (0.5, False), of=Kind.FLOAT),
    *_probes("finite", "find infinities", lambda d, x: d.finite(x.sql), (1e300, True), (NAN, False)),
    *_probes("divide", "divide whole numbers", lambda d, n: d.divide(n.sql, 86_400),
             (86_399, 0), (4_102_444_799, 47_481)),
    *_probes("rounded", "round floats", lambda d, x: sql("{} * 1e12", d.rounded(x.sql)),
             (0.1234567890126, 123_456_789_013)),
    *_probes("is_whole", "find whole numbers", lambda d, n: d.is_whole(n.sql),
             (Decimal("2.00"), True), (Decimal("-2.50"), False), (1e20, True), (0.5, False)),
    *_probes("floor", "round down", lambda d, n: d.floor(n.sql), (Decimal("-2.50"), -3), (4e9 + 0.75, 4e9)),
    *_probes("times", "multiply exactly", lambda d, n: d.times(Decimal("1.005"), n.sql), (3, 3.015)),
    *_probes("numbers", "list numbers", lambda d: _of_numbers(d, "SUM({0} * {0} + 1)"), (35,)),
    *_probes("repeated", "repeat rows", _repeated, (12,)),
    *_probes("computed_first", "nest queries", lambda d: _of_numbers(d, "SUM({0})", d.computed_first), (10,)),
    *_probes("limit", "take the first rows",
             lambda d: _of_numbers(d, "SUM({0})", lambda query: d.limit(sql("{} ORDER BY {} DESC", query, _K), 2)),
             (7,)),
]

_CROSSING = [
    *_by_kind("portable", "hand values over", lambda d, v: d.portable(v), {
        Kind.TEXT: [("Éñ 日本😀 ", "Éñ 日本😀 "), (NO_TEXT, NO_TEXT)],
        Kind.INTEGER: [(-(2**53) - 1, "-9007199254740993")],
        Kind.DECIMAL: [(Decimal("-12345678901234.5678"), "-12345678901234.5678")],
        Kind.BOOLEAN: [(True, "true"), (False, "false"), (_UNKNOWN, NO_TEXT)],
        Kind.DATE: [(_DAY, "2024-02-29"), (date(1, 1, 1), "0001-01-01")],
        Kind.BINARY: [(b"\xff\x00", "FF00")],
    }),
    *_probes("portable", "hand values over (float)", lambda d, x: d.convert(d.portable(x), d.DOUBLE),
             (-1234.5625, -1234.5625), of=Kind.FLOAT),
    # A time that is an answer crosses by `portable`.
    *_by_kind("portable", "hand values over", _itself, {
        Kind.LOCAL_TIME: [(_TIME, _TIME)], Kind.INSTANT: [(_INSTANT, _INSTANT)],
    }),
    *_by_kind("as_text", "read values as text", lambda d, v: d.as_text(v), {
        Kind.TEXT: [("a ", "a ")],
        Kind.INTEGER: [(-1200, "-1200")],
        Kind.DECIMAL: [(Decimal("0.50"), "0.50"), (Decimal("1200"), "1200")],
        Kind.BOOLEAN: [(True, "true")],
        Kind.DATE: [(_DAY, "2024-02-29")],
    }),
    *_probes("packed", "hand rows over", lambda d, a, b: None if d.spark_quotes_names else d.packed([a.sql, b.sql]),
             ('a"', NO_TEXT, '["a\\"",null]')),
    *_probes("size", "count elements", lambda d, array: d.size(array), ([7, 8, 9], 3), (Null([7]), NO_NUMBER)),
]

_TEXT = [
    *_probes("exact", "compare text exactly", _compared("=", lambda d, s: d.exact(s)),
             (Loose("a"), Loose("A"), False), ("e", "é", False), ("日", "本", False), ("a", "a", True), of=Kind.TEXT),
    *_probes("exact", "order text by its characters", _compared("<", lambda d, s: d.exact(s)),
             (Loose("B"), Loose("a"), True), ("z", "é", True), of=Kind.TEXT),
    *_probes("comparable", "heed trailing spaces", _compared("=", lambda d, s: d.comparable(s)),
             ("a", "a ", False), ("a", "a", True), of=Kind.TEXT),
    *_probes("comparable_text marked", "compare text with a constant",
             lambda d, s: sql("{} = {}", d.comparable(s), d.comparable_text("a ")),
             ("a ", True), ("a", False), (Loose("A "), False)),
    *_probes("unmarked", "show compared text", lambda d, s: d.unmarked(d.comparable(s)), ("a😀 ", "a😀 ")),
    *_probes("searchable", "search text exactly", lambda d, s: d.like(d.searchable(s.sql), "a%"),
             ("ab", True), ("Ab", False)),
    *_probes("of_group", "show a group's text", _of_group, ("a",)),
    *_probes("indexed", "look text up", lambda d, s: d.indexed(s, ["a", "b "]), ("b ", True)),
    *_probes("length", "count characters", lambda d, s: d.length(d.exact(s)),
             ("ab  ", 4), ("é日😀", 3), (NO_TEXT, NO_NUMBER)),
    *_probes("substring", "cut text", lambda d, s: d.substring(s.sql, 2, 3), ("abcde", "bcd"), ("ab", "b")),
    *_probes("concat", "join text", lambda d, a, b: d.concat(a.sql, b.sql), ("a ", "b", "a b")),
    *_probes("pad", "pad with zeros", lambda d, s: d.pad(s.sql, 3), ("7", "007"), ("123", "123")),
    *_like(lambda d: "a%", ("abc", True), (Loose("Abc"), False), ("ba", False), (NO_TEXT, _UNKNOWN)),
    *_like(lambda d: "%" + d.like_escaped("5%_[!\\"), ("a5%_[!\\", True), ("a5x_[!\\", False), ("a5%x[!\\", False)),
    *_like(lambda d: "a_", ("aé", True), ("abc", False), ("ab ", False)),
]

_PATTERNS = [
    *_matching("b[0-9]{2}", ("ab12c", True), ("ab1c", False), (Loose("aB12"), False), (NO_TEXT, _UNKNOWN)),
    *_matching(r"^(?:ab|c)+\.?$", ("abc.", True), ("abx", False), ("x\nab", False), ("ab\n", False)),
    *_matching(r"\A[^a]\z", ("é", True), ("😀", True), ("bb", False)),
    *_matching(r"^[a-z]\d\s\w$", ("b1 _", True), ("B1 _", False), ("é1 _", False), ("b\u0661 _", False)),
    *_matching(r"^[\]\-\\]$", ("]", True), ("\\", True), ("a", False)),
    *_matching(r"\bcat\b", ("a cat.", True), ("concat", False)),
    *_matching("a(?!b)", ("ac", True), ("ab", False)),
    *_matching(r"(a|b)\1", ("abb", True), ("aba", False)),
    *_matching("^ab$", ("AB", True), ("AC", False), ignore_case=True),
    *_probes("extract regex", "take text apart", lambda d, s: d.extract(d.exact(s), r"\A([a-z]+)-([0-9]+)x?\z", 2),
             ("ab-12x", "12")),
    *_probes("among_ignoring_case", "ignore case", lambda d, s: d.among_ignoring_case(d.exact(s), ["a.b", "é"]),
             ("A.B", True), ("É", True), ("axb", False), ("e", False), ("a.b ", False)),
    *_probes("is_json", "check JSON", lambda d, s: sql("{} = 1", flag(d.is_json(d.exact(s)))),
             ('{"a": [1, null]}', True), ("1.5", True), ('{"a": 1', False), ("1, 2", False), ("{'a': 1}", False)),
    *_probes("read_date", "read text as a date", lambda d, s: d.read_date(d.exact(s)),
             ("2024-02-29", _DAY), ("2023-02-29", Null(_DAY)), ("2024-13-01", Null(_DAY))),
    *_probes("passes_luhn", "check card numbers", lambda d, s: d.passes_luhn(s.sql),
             ("79927398713", True), ("79927398714", False)),
]

_TIMES = [
    *_probes("date", "write dates", _itself, (_DAY, _DAY)),
    *_probes("local_time", "write times", _itself, (_TIME, _TIME)),
    *_probes("instant", "write times with a zone", _itself, (_INSTANT, _INSTANT)),
    *_probes("in_utc", "take the hour in UTC", _hour_in_utc, (_INSTANT, 23)),
    *_probes("epoch_days", "count days", lambda d, day: d.epoch_days(day.sql),
             (_DAY, 19_782), (date(1969, 12, 31), -1), (date(1500, 3, 1), -171_605), (date(1, 1, 1), -719_162)),
    *_by_kind("epoch_seconds", "count seconds", lambda d, time: d.epoch_seconds(time), {
        Kind.LOCAL_TIME: [(_TIME, 1_709_251_199), (datetime(1969, 12, 31, 23, 59, 59, 500_000), -1),
                          (datetime(2100, 1, 1), 4_102_444_800), (datetime(1, 1, 1), -62_135_596_800)],
        Kind.INSTANT: [(_INSTANT, 1_709_251_199)],
    }),
]

_HASHES = [
    *_probes("digest", "hash text", _compared("=", lambda d, s: d.digest(s.sql)), ("a", "a", True), ("a", "A", False)),
    *_probes("row_hash", "hash rows", lambda d, *row: sql("{} = {}", d.row_hash(row[:2]), d.row_hash(row[2:])),
             (1, NO_NUMBER, 1, NO_NUMBER, True), (1, NO_NUMBER, NO_NUMBER, 1, False), (1, 23, 12, 3, False)),
    *_probes("key_hash", "hash keys", _keys_collide, (1, "a", 1, "a", True), (1, "a", 1, "b", False)),
    # The SHA-256 of "abc" is in FIPS 180-2.
    *_probes("checksum", "make checksums", lambda d, s: _in_full(d, d.checksum(s.sql)) if d.has_exact_text else None,
             ("abc", str(0xBA7816BF8F01CFE)), ("é", str(0x4A99557E4033C35))),
]

_SOME, _FLOATS = (1, 2, NO_NUMBER, 2), (1.0, 2.0, 4.0, 9.0)
_AGGREGATES = [
    *_probes("count", "count values", lambda d, n: d.count(n.sql), (_SOME, 3)),
    *_probes("count", "count rows", lambda d: d.count(STAR), (ROWS,)),
    *_probes("count_if", "count rows", lambda d: d.count_if(TRUE), (ROWS,)),
    *_probes("count_if", "count rows", lambda d, n: d.count_if(sql("{} <> 1", n.sql)), (_SOME, 2), ((1, 1, 1, 1), 0)),
    *_probes("exact_sum", "add exactly", lambda d, n: _in_full(d, d.exact_sum(n)),
             ((2**62, 2**62, 2**62, 1), str(3 * 2**62 + 1)), of=Kind.INTEGER),
    *_probes("exact_sum", "add exactly", lambda d, n: sql("{} = {}", d.exact_sum(n), d.number(Decimal("0.61"))),
             (tuple(map(Decimal, ("0.10", "0.20", "0.30", "0.01"))), True), of=Kind.DECIMAL),
    *_probes("sum_of_checksums", "add checksums",
             lambda d, n: _in_full(d, d.sum_of_checksums(n.sql)) if d.has_exact_text else None,
             ((2**60 - 1,) * ROWS, str(2**62 - 4))),
    *_probes("variance", "take variances", lambda d, x: d.variance(x.sql), (_FLOATS, 38 / 3)),
    *_probes("covariance", "take covariances", lambda d, x, y: d.covariance(x.sql, y.sql),
             (_FLOATS, (2.0, 1.0, 0.0, 5.0), 17 / 3)),
    *_probes("quantile", "take percentiles", lambda d, x: d.quantile(x.sql, Decimal("0.25")), (_FLOATS, 1.75)),
    *_probes("estimate_quantile", "estimate percentiles", lambda d, x: d.estimate_quantile(x.sql, Decimal("0.5")),
             ((1.0, 2.0, 2.0, 9.0), 2)),
    *_probes("estimate_distinct sketched", "estimate distinct values",
             lambda d, n: d.estimate_distinct(d.sketched(n.sql)), (_SOME, 2)),
]
# fmt: on

FAMILIES = (
    Family("values", _VALUES),
    Family("types", _CROSSING),
    Family("text", _TEXT),
    Family("patterns", _PATTERNS),
    Family("times", _TIMES),
    Family("hashes", _HASHES),
    Family("aggregates", _AGGREGATES, ROWS),
)
