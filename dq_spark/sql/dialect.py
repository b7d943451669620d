"""The primitives that rules are built on, in standard SQL. A dialect states only where its engine differs.

A primitive has one meaning on every engine. An engine that cannot give it that meaning raises `self.lacks(...)`.
Each has probes in `proof/primitives.py`, by which a dialect that is not tested live proves it on the user's server.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, ClassVar

from dq_spark.errors import JobError, RuleError
from dq_spark.sql import regex
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.fragment import FALSE, TRUE, Sql, all_of, any_of, flag, listed, negate, nested, sql, union_all, when
from dq_spark.sql.traits import Traits

_LEAP_YEAR = "(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
REAL_DATE = f"(?:{_YEAR}-{_DAY}|{_LEAP_YEAR}-02-29)"

Quotes = tuple[str, str]
Fetch = Callable[[Sql], Sequence[Sequence[Any]]]


class Dialect:
    name: ClassVar[str]
    """What a job's `dialect` calls it."""
    label: ClassVar[str]
    parser: ClassVar[str]
    """The sqlglot dialect."""
    url_prefixes: ClassVar[tuple[str, ...]] = ()
    driver: ClassVar[str | None] = None
    artifact: ClassVar[str | None] = None
    """The driver on Maven Central, as group:name:version."""
    tested_live: ClassVar[bool] = False
    """If not, a run uses only the features that the server has proven."""
    version: ClassVar[Sql | None] = None
    """Where other databases take the same driver: an expression for the text by which the server names itself."""
    own_versions: ClassVar[str] = ""
    """A pattern for all of that text. A server that does not match it counts as not tested."""
    takes_url_properties: ClassVar[bool] = False
    """Whether its driver takes percent-encoded properties in the URL, and ignores those that it does not know."""
    read_only_session: ClassVar[bool] = False
    """Whether `properties` makes the database itself refuse writes."""

    quotes: ClassVar[tuple[Quotes, ...]] = (('"', '"'),)
    """The ways to wrap a name that the engine accepts; the first is the default."""
    backslash_escapes: ClassVar[bool] = False
    flavor: ClassVar[regex.Flavor | None] = regex.Flavor()
    group_mark: ClassVar[str] = "\\"
    """What stands before the number of a group in the replacement of a match."""
    max_columns: ClassVar[int] = 900
    max_weight: ClassVar[int] = 200_000
    """Limits on the measures of one query."""
    buckets_hashes: ClassVar[bool] = False
    """Whether equal `key_hash`es are found in lists, by queries of their own, and not by counting distinct ones."""
    stacks_columns: ClassVar[bool] = False
    """Whether a profile turns columns into rows, with Spark's arrays."""
    random: ClassVar[Sql | None] = None
    """A number from 0 to 1, drawn once per row."""
    safe_casts: ClassVar[bool] = False
    """Whether TRY_CAST exists."""
    strict_casts: ClassVar[bool] = True
    """Whether casting text that does not fit is an error, rather than a guess."""
    end_mark: ClassVar[Sql | None] = None
    """A character that sorts first, on an engine whose comparisons ignore trailing spaces in every collation."""
    orders_nan: ClassVar[bool] = True
    """Whether NaN equals itself and is greater than every number, as on Spark."""
    long_quotients: ClassVar[bool] = True
    """Whether a quotient or mean of decimals has more decimals than they do."""
    has_covariance: ClassVar[bool] = True
    has_exact_text: ClassVar[bool] = False
    """Whether live tests show that `portable` never gives two values one text, and that `checksum` is Spark's."""
    spark_quotes_names: ClassVar[bool] = True
    """Whether every Spark version quotes this engine's names so that they are not strings."""

    loose_text: ClassVar[str] = "{}"
    from_hex: ClassVar[str] = "FROM_HEX({})"
    """Templates for the inputs of probes: text in a collation that ignores case, and bytes."""

    traits: ClassVar[Traits] = Traits()
    spellings: ClassVar[Mapping[str, str]] = {}
    """Templates for the meanings of `USUAL_SPELLINGS`. Users' SQL that needs one that is not here is refused."""

    TEXT: ClassVar[Sql] = Sql("VARCHAR")
    BIGINT: ClassVar[Sql] = Sql("BIGINT")
    DOUBLE: ClassVar[Sql] = Sql("DOUBLE PRECISION")
    FLOAT: ClassVar[Sql] = Sql("REAL")
    DECIMAL: ClassVar[Sql] = Sql("DECIMAL(38, 18)")
    FRACTION: ClassVar[Sql] = Sql("DECIMAL(11, 10)")

    def __init__(self, quotes: Quotes | None = None) -> None:
        if quotes and quotes not in self.quotes:
            example, right = quotes[0] + "name" + quotes[1], self.quotes[0][0] + "name" + self.quotes[0][1]
            raise JobError(
                f"escape_character: {self.label} does not read {example} as a column name, so checks would fail or "
                f"test a constant. Leave the option out to get {right}"
            )
        self._quotes = quotes or self.quotes[0]

    def lacks(self, what: str) -> RuleError:
        return RuleError(f"{self.label} cannot {what} with the same meaning as Spark. Use mode: pullup for this rule")

    def require(self, feature: str, kinds: Collection[Kind | None]) -> None:
        """Raise `RuleError` if the server has yet to prove a translation, and fails to. See `proof.proving.guarded`."""

    def weight(self, expression: Sql) -> int:
        """How much of `max_weight` an expression takes."""
        return len(expression.text)

    def share(self, reads: Iterable[Value]) -> float:
        """How much a measure counts towards the limits, if its query reads these columns anyway."""
        return 1

    # Connections

    def url(self, given: str) -> str:
        """The URL that Spark is given."""
        return given

    def properties(self, read_only: bool, timeout: timedelta, given: Mapping[str, str]) -> dict[str, str]:
        """Driver properties that put the session in UTC and, where they can, make it read-only."""
        return {}

    def ending(self, tag: str) -> tuple[Sql, dict[str, str]] | None:
        """A query that ends our statements that have the tag in them, and the driver properties that it needs."""
        return None

    def hoisted(self, query: Sql) -> tuple[str | None, Sql]:
        """What must stand before the query that Spark wraps this one in, and the rest."""
        return None, query

    def sent(self, query: Sql) -> tuple[str | None, str]:
        """Spark's `prepareQuery` and `dbtable`. It puts `SELECT <quoted names> FROM` between the two."""
        prelude, body = self.hoisted(query)
        table = nested(body, Sql("dq__query")).text
        # Spark's list of names goes inside a comment, so every column comes back, whichever ones Spark asked for.
        return (prelude, table) if self.spark_quotes_names else (f"SELECT * FROM {table} /*", "*/")

    def packed(self, texts: Sequence[Sql]) -> Sql:
        """A JSON array. Without `spark_quotes_names` a row crosses as this one column, which pruning cannot shift."""
        raise NotImplementedError

    def column_types(self, query: Sql, fetch: Fetch) -> Sequence[Sequence[str]] | None:
        """The name and the database's type of each column, where Spark cannot be trusted to find them."""
        return None

    def declared_columns(self, table: str, schema: str | None, catalog: str | None) -> Sql:
        """A query for the place, name and type of a table's columns, for when Spark refuses one of them."""
        return sql(
            "SELECT ORDINAL_POSITION AS dq__at, COLUMN_NAME AS dq__name, DATA_TYPE AS dq__type "
            "FROM {}INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
            sql("{}.", self.quote(catalog)) if catalog else Sql(""),
            self.text(schema) if schema else Sql("CURRENT_SCHEMA()"),
            self.text(table),
        )

    def hidden_types(self, relation: Sql, columns: Sequence[Value], fetch: Fetch) -> Mapping[str, str]:
        """The true type, by name, of each column that Spark 3.5 mistakes. It takes zoned times for local ones."""
        empty = self.limit(sql("SELECT * FROM {} dq__source", relation), 0)
        one_row = sql("(SELECT 1 AS dq__n) dq__one LEFT JOIN ({}) dq__none ON TRUE", empty)
        tests = {c.name: test for c in columns if c.kind is Kind.LOCAL_TIME and (test := self.is_zoned(c.sql))}
        outputs = [sql("{} AS dq__z{}", flag(test), at) for at, test in enumerate(tests.values())]
        found = fetch(sql("SELECT {} FROM {}", listed(outputs), one_row))[0] if tests else ()
        return {name: "timestamp" for name, zoned in zip(tests, found, strict=True) if zoned}

    def is_zoned(self, time: Sql) -> Sql | None:
        """Whether the type of a time, even a null one, has a zone."""
        return None

    def column_type(self, native: str, spark_type: str) -> str:
        """Spark's name for a column's type, given the database's name for it and what Spark made of that."""
        return spark_type

    def table_names(self, schema: str, catalog: str | None) -> Sql:
        """A query for the names of a schema's tables and views."""
        above = sql("{}.", self.quote(catalog)) if catalog else Sql("")
        listing = "SELECT TABLE_NAME AS dq__name FROM {}INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = {}"
        return sql(listing, above, self.text(schema))

    # Names and constants

    def quote(self, name: str) -> Sql:
        opening, closing = self._quotes
        return Sql(opening + name.replace(closing, closing * 2) + closing)

    def folded(self, word: str) -> str:
        """What the engine makes of a name that is not quoted."""
        return word

    def escaped(self, text: str) -> str:
        """Text as it is written between single quotes."""
        return (text.replace("\\", "\\\\") if self.backslash_escapes else text).replace("'", "''")

    def literal(self, text: str) -> Sql:
        """Text as one token, for a place that takes no expression, such as an option."""
        return Sql(f"'{self.escaped(text)}'")

    def text(self, text: str) -> Sql:
        return self.literal(text)

    def is_plain(self, text: str) -> bool:
        """Whether sqlglot's way to write the text as a string will do."""
        return True

    def with_literals(self, query: str) -> str:
        """The query with one token for each constant that `text` wrote as an expression."""
        return query

    def number(self, number: Decimal | int) -> Sql:
        return Sql(f"{Decimal(number):f}")

    def floating(self, number: Decimal | float, single: bool = False) -> Sql:
        return self.cast(self.text(repr(float(number))), self.FLOAT if single else self.DOUBLE)

    def boolean(self, truth: bool) -> Sql:
        return Sql("TRUE" if truth else "FALSE")

    def date(self, day: date) -> Sql:
        return sql("DATE {}", self.text(day.isoformat()))

    def local_time(self, time: datetime) -> Sql:
        return sql("TIMESTAMP {}", self.text(time.isoformat(" ")))

    def instant(self, time: datetime) -> Sql:
        return sql("TIMESTAMP WITH TIME ZONE {}", self.text(time.astimezone(timezone.utc).isoformat(" ")))

    # Logic and shapes of query

    def not_true(self, condition: Sql) -> Sql:
        return negate(condition) if condition in (TRUE, FALSE) else sql("{} = 0", flag(condition))

    def same(self, left: Sql, right: Sql) -> Sql:
        """Equality in which nulls equal each other, in a form that can be joined on."""
        return sql("{} IS NOT DISTINCT FROM {}", left, right)

    def among(self, value: Sql, constants: Sequence[Sql]) -> Sql:
        return sql("{} IN ({})", value, listed(constants)) if constants else FALSE

    def limit(self, query: Sql, rows: int) -> Sql:
        """The first rows of a plain SELECT, which may have an ORDER BY."""
        return sql("{} LIMIT {}", query, rows)

    def computed_first(self, query: Sql) -> Sql:
        """The query, for use inside a user's SQL whose subqueries should run only on its rows."""
        return query

    def numbers(self, count: int, column: Sql) -> Sql:
        """A query for the numbers from 0 to count - 1."""
        return union_all(sql("SELECT {} AS {}", number, column) for number in range(count))

    def repeated(self, table: Sql, count: int, column: Sql) -> Sql:
        """What follows FROM to give each row of a table `count` times, numbered from 0."""
        return sql("{} CROSS JOIN ({}) dq__numbers", table, self.numbers(count, column))

    def row_hash(self, values: Sequence[Value]) -> Sql:
        """A well-mixed value that is equal for equal rows, and can be sorted."""
        parts = (self.concat(self.text("|"), sql("COALESCE({}, '~')", self.portable(value))) for value in values)
        return self.digest(self.concat(*parts))

    def digest(self, text: Sql) -> Sql:
        """A hash of text, as text."""
        return sql("MD5({})", text)

    def checksum(self, text: Sql) -> Sql:
        """The first 60 bits of the SHA-256 of the text in UTF-8, as a number."""
        return self.cast(sql("CONV(SUBSTR(SHA2({}, 256), 1, 15), 16, 10)", text), self.BIGINT)

    def sum_of_checksums(self, checksum: Sql) -> Sql:
        """Exactly, as a decimal or a wider integer."""
        return sql("SUM({})", checksum)

    def key_hash(self, keys: Sequence[Value]) -> Sql | None:
        """A 64-bit hash, on an engine that finds equal hashes faster than it groups."""
        return None

    # Values

    def cast(self, value: Sql, to: Sql) -> Sql:
        return sql("CAST({} AS {})", value, to)

    def convert(self, text: Sql, to: Sql) -> Sql:
        """A cast of text that a surrounding CASE has checked. Some engines evaluate it before the check."""
        return sql("TRY_CAST({} AS {})", text, to) if self.safe_casts else self.cast(text, to)

    def is_nan(self, value: Value) -> Sql:
        return FALSE

    def nan_last(self, value: Value) -> Sql:
        """The value, such that NaN is greater than any constant."""
        if self.orders_nan or value.kind is not Kind.FLOAT:
            return value.sql
        return sql("CASE WHEN {} THEN {} ELSE {} END", self.is_nan(value), self.floating(float("inf")), value.sql)

    def size(self, value: Value) -> Sql:
        """The number of elements of an array or a map, and null for a null."""
        raise self.lacks(f'count the elements of "{value.name}"')

    def is_empty(self, text: Value) -> Sql:
        return sql("{} = {}", self.comparable(text), self.comparable_text(""))

    def missing(self, value: Value) -> Sql:
        empty = self.is_empty(value) if value.kind is Kind.TEXT else self.is_nan(value)
        return any_of(sql("{} IS NULL", value.sql), empty)

    def exact(self, value: Value) -> Sql:
        """The value, such that comparing and grouping it heed case and accents."""
        return value.sql

    def searchable(self, text: Sql) -> Sql:
        """`exact` for users' SQL, which may go on to change the case of what it finds."""
        return self.exact(Value(text, Kind.TEXT))

    def comparable(self, value: Value) -> Sql:
        """What to compare, group and join by: `exact`, with trailing spaces heeded too. It is not for showing."""
        return self.marked(self.exact(value)) if value.kind is Kind.TEXT else self.exact(value)

    def comparable_text(self, text: str) -> Sql:
        """A constant to compare `comparable` with."""
        return self.marked(self.text(text))

    def marked(self, text: Sql) -> Sql:
        return self.concat(text, self.end_mark) if self.end_mark else text

    def unmarked(self, text: Sql) -> Sql:
        """The text that `comparable` was made of."""
        return sql("LEFT({}, {} - 1)", text, self.length(text)) if self.end_mark else text

    def indexed(self, column: Value, texts: Sequence[str]) -> Sql:
        """A condition that an index can serve, true at least where the column is exactly one of the texts."""
        return self.among(column.sql, [self.text(text) for text in texts])

    def portable(self, value: Value) -> Sql:
        """Text that Spark casts back to the same value: times in UTC as YYYY-MM-DD HH:MM:SS.f, binary as hex."""
        return self.cast(value.sql, self.TEXT)

    def as_text(self, value: Value) -> Sql:
        """The text that Spark would show for the value, for rules that read text."""
        if value.kind is Kind.TEXT:
            return self.exact(value)
        if value.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.DATE, Kind.BOOLEAN):
            return self.exact(Value(self.portable(value), Kind.TEXT))
        raise self.lacks(f'read the {value.kind.value} column "{value.name}" as text')

    def divide(self, dividend: Sql, divisor: int) -> Sql:
        """Whole division of a number that is not negative."""
        return sql("(({}) / {})", dividend, divisor)

    def rounded(self, double: Sql) -> Sql:
        """To twelve decimals."""
        return sql("ROUND({}, 12)", double)

    def is_whole(self, number: Sql) -> Sql:
        return sql("{0} = FLOOR({0})", number)

    def floor(self, number: Sql) -> Sql:
        return self.cast(sql("FLOOR({})", number), self.BIGINT)

    # Times

    def in_utc(self, instant: Sql) -> Sql:
        """For an engine that keeps a zone with each value, and takes the day and the hour in that zone."""
        return instant

    def epoch_days(self, day: Sql) -> Sql:
        return sql("({} - DATE '1970-01-01')", day)

    def epoch_seconds(self, time: Value) -> Sql:
        """Whole seconds, rounded down. A zone-less time counts as UTC."""
        return self.floor(sql("EXTRACT(EPOCH FROM {})", time.sql))

    def read_date(self, iso: Sql) -> Sql:
        """The date of text in the shape YYYY-MM-DD, or null when there is no such day."""
        day = self.convert(iso, Sql("DATE"))
        return day if self.safe_casts else when(self.matches(iso, regex.whole(REAL_DATE)), day)

    # Text

    def length(self, text: Sql) -> Sql:
        return sql("CHAR_LENGTH({})", text)

    def substring(self, text: Sql, start: int, length: int) -> Sql:
        return sql("SUBSTR({}, {}, {})", text, start, length)

    def concat(self, *texts: Sql) -> Sql:
        return sql("({})", listed(texts, " || "))

    def pad(self, text: Sql, length: int) -> Sql:
        return sql("LPAD({}, {}, '0')", text, length)

    def like_escaped(self, text: str) -> str:
        return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")

    def like(self, text: Sql, pattern: str) -> Sql:
        """LIKE, with a pattern whose literal parts went through `like_escaped`."""
        return sql("{} LIKE {} ESCAPE '!'", text, self.text(pattern))

    def regex(self, java: str, ignore_case: bool = False) -> Sql:
        return self.text(self.respelt(java, ignore_case))

    def respelt(self, java: str, ignore_case: bool = False) -> str:
        if self.flavor is None:
            raise self.lacks("match patterns, or read text as numbers and dates,")
        return regex.translate(java, ignore_case, self.flavor, self.label)

    def matches(self, text: Sql, java: str, ignore_case: bool = False) -> Sql:
        """Whether the expression is found anywhere in the text."""
        return sql("REGEXP_LIKE({}, {})", text, self.regex(java, ignore_case))

    def safe_operands(self, text: Sql, java: str) -> tuple[Sql, str]:
        """What to search in and for, so that long text gives the same answer or an error, and never a crash."""
        return text, java

    def extract(self, text: Sql, java: str, group: int) -> Sql:
        """A group of an expression that matches the whole text; empty or null if the group took no part."""
        return sql("REGEXP_EXTRACT({}, {}, {})", text, self.regex(java), group)

    def among_ignoring_case(self, text: Sql, choices: Sequence[str]) -> Sql:
        return self.matches(text, regex.whole("|".join(map(regex.escape, choices))), True) if choices else FALSE

    def is_json(self, text: Sql) -> Sql:
        raise self.lacks("check JSON")

    def passes_luhn(self, digits: Sql) -> Sql:
        """The check digit of a card number of up to 19 digits."""
        padded = self.pad(digits, 19)
        terms = []
        for place in range(1, 20):
            digit = self.convert(self.substring(padded, place, 1), self.BIGINT)
            terms.append(digit if place % 2 else sql("2 * {} - 9 * {}", digit, self.divide(digit, 5)))
        total = sql("({})", listed(terms, " + "))
        return sql("{} = 10 * {}", total, self.divide(total, 10))

    # Aggregates

    def count(self, value: Sql) -> Sql:
        return sql("COUNT({})", value)

    def of_group(self, text: Sql) -> Sql:
        """Text that is the same throughout a group, as an output of it."""
        return sql("MIN({})", text) if self.end_mark else text

    def count_if(self, condition: Sql) -> Sql:
        return self.count(Sql("*") if condition == TRUE else when(condition, 1))

    def sketched(self, value: Sql) -> Sql:
        """What `estimate_distinct` is given."""
        return value

    def estimate_distinct(self, value: Sql) -> Sql | None:
        return None

    def exact_sum(self, value: Value) -> Sql:
        """The sum of integers or decimals. Where even the widest decimal overflows it is null or an error."""
        return sql("SUM({})", value.sql)

    def times(self, number: Decimal, count: Sql) -> Sql:
        """An exact product."""
        return sql("{} * {}", self.number(number), self.cast(count, Sql("DECIMAL(19, 0)")))

    def variance(self, double: Sql) -> Sql:
        return sql("VAR_SAMP({})", double)

    def covariance(self, left: Sql, right: Sql) -> Sql:
        if self.has_covariance:
            return sql("COVAR_SAMP({}, {})", left, right)
        return sql("(({} - {}) / 4)", *(self.variance(sql(both, left, right)) for both in ("{} + {}", "{} - {}")))

    def quantile(self, double: Sql, q: Decimal) -> Sql | None:
        """The interpolated quantile, where the engine has it as an aggregate."""
        return sql("PERCENTILE_CONT({}) WITHIN GROUP (ORDER BY {})", self.number(q), double)

    def estimate_quantile(self, double: Sql, q: Decimal) -> Sql | None:
        return None

    def finite(self, double: Sql) -> Sql:
        return all_of(sql("{} >= {}", double, self.floating(-1.7e308)), sql("{} <= {}", double, self.floating(1.7e308)))
