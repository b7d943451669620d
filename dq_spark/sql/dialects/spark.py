"""Spark SQL, the same with ANSI mode on or off and in any session time zone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from decimal import Decimal

from dq_spark.sql import json_text, regex
from dq_spark.sql.columns import TIMES, Kind, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import FALSE, TRUE, Sql, all_of, listed, negate, sql


class Spark(Dialect):
    name = "spark"
    label = "Spark"
    parser = "spark"
    tested_live = True
    quotes = (("`", "`"),)
    # Past this, the JIT compiles the generated code late or never, and a scan is up to ten times slower.
    max_columns = 48
    max_weight = 900
    buckets_hashes = True
    random = Sql("RAND(1)")
    safe_casts = True
    TEXT = Sql("STRING")
    DOUBLE = Sql("DOUBLE")
    FLOAT = Sql("FLOAT")

    def weight(self, expression: Sql) -> int:
        """Words and operators, which become code. Constants and lists of them do not."""
        return len(re.findall(r"`[^`]*`|[A-Za-z_]+|[-+*/%<>=]", re.sub(r"'(?:[^'\\]|\\.)*'", "", expression.text)))

    def share(self, reads: Iterable[Value]) -> float:
        """Java's own numbers take half the code of decimals and text."""
        return 0.5 if all(value.kind in (Kind.INTEGER, Kind.FLOAT, Kind.BOOLEAN, *TIMES) for value in reads) else 1

    def escaped(self, text: str) -> str:
        # Spark expands ${...} even inside a string.
        return text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{")

    def local_time(self, time: datetime) -> Sql:
        return sql("TIMESTAMP_NTZ {}", self.text(time.isoformat(" ")))

    def instant(self, time: datetime) -> Sql:
        return sql("TIMESTAMP_LTZ {}", self.text(time.astimezone(timezone.utc).isoformat(" ")))

    def not_true(self, condition: Sql) -> Sql:
        return negate(condition) if condition in (TRUE, FALSE) else sql("(({}) IS NOT TRUE)", condition)

    def numbers(self, count: int, column: Sql) -> Sql:
        return sql("SELECT CAST(id AS INT) AS {} FROM RANGE(0, {}, 1, 1)", column, count)

    def row_hash(self, values: Sequence[Value]) -> Sql:
        # XXHASH64 skips nulls, which would make (null, 1) and (1, null) equal, and it refuses maps.
        hashable = (self.portable(value) if value.kind is Kind.OTHER else self.exact(value) for value in values)
        return sql("XXHASH64({})", listed(sql("{0}, {0} IS NULL", part) for part in hashable))

    def key_hash(self, keys: Sequence[Value]) -> Sql | None:
        return sql("XXHASH64({})", listed(map(self.exact, keys)))

    def is_nan(self, value: Value) -> Sql:
        return sql("ISNAN({})", value.sql) if value.kind is Kind.FLOAT else FALSE

    def exact(self, value: Value) -> Sql:
        return sql("COLLATE({}, UTF8_BINARY)", value.sql) if value.type.startswith("string collate") else value.sql

    def portable(self, value: Value) -> Sql:
        if value.kind is Kind.INSTANT:
            utc = "TIMESTAMP_NTZ '1970-01-01 00:00:00' + UNIX_MICROS({}) * INTERVAL '0.000001' SECOND"
            return self.cast(sql(utc, value.sql), self.TEXT)
        if value.kind is Kind.BINARY:
            return sql("HEX({})", value.sql)
        if value.type.startswith(("struct", "array", "map")):
            return sql("TO_JSON({}, MAP('timeZone', 'UTC'))", value.sql)
        return super().portable(value)

    def as_text(self, value: Value) -> Sql:
        return self.exact(value) if value.kind is Kind.TEXT else self.portable(value)

    def divide(self, dividend: Sql, divisor: int) -> Sql:
        return sql("(({}) DIV {})", dividend, divisor)

    def is_whole(self, number: Sql) -> Sql:
        return sql("{} % 1 = 0", number)  # FLOOR gives a BIGINT, which large numbers overflow

    def epoch_days(self, day: Sql) -> Sql:
        return sql("UNIX_DATE({})", day)

    def epoch_seconds(self, time: Value) -> Sql:
        if time.kind is Kind.INSTANT:
            return sql("UNIX_SECONDS({})", time.sql)
        return sql(
            "(UNIX_DATE(CAST({0} AS DATE)) * 86400L + HOUR({0}) * 3600 + MINUTE({0}) * 60 + SECOND({0}))", time.sql
        )

    def respelt(self, java: str, ignore_case: bool = False) -> str:
        return regex.for_java(java, ignore_case)

    def among_ignoring_case(self, text: Sql, choices: Sequence[str]) -> Sql:
        return self.among(sql("LOWER({})", text), [self.text(choice.lower()) for choice in choices])

    def is_json(self, text: Sql) -> Sql:
        # Possessive repeats keep long documents off Java's stack. Spark's reader stops at the end of the first
        # value, so the text is put where anything after it shows.
        tokens = json_text.TOKENS.replace(')*"', ')*+"').replace(r")+\z", r")++\z")
        return all_of(
            self.matches(text, tokens),
            sql("JSON_ARRAY_LENGTH('[' || {} || ']') = 1", text),
            sql("JSON_ARRAY_LENGTH('[[' || {} || '],0]') = 2", text),
        )

    def passes_luhn(self, digits: Sql) -> Sql:
        return sql("LUHN_CHECK({})", digits)

    def sketched(self, value: Sql) -> Sql:
        return sql("IF({0} IS NULL, NULL, XXHASH64({0}))", value)

    def estimate_distinct(self, value: Sql) -> Sql | None:
        return sql("HLL_SKETCH_ESTIMATE(HLL_SKETCH_AGG({}))", value)

    def exact_sum(self, value: Value) -> Sql:
        # SUM of a BIGINT wraps or throws at 64 bits; of a decimal it gains ten digits.
        wide = self.cast(value.sql, Sql("DECIMAL(20, 0)")) if value.kind is Kind.INTEGER else value.sql
        return sql("TRY_SUM({})", wide)

    def estimate_quantile(self, double: Sql, q: Decimal) -> Sql | None:
        # Equal aggregates are computed once, so the three quartiles share a sketch.
        return sql("PERCENTILE_APPROX({}, ARRAY(0.25, 0.5, 0.75), 1000)[{}]", double, int(q * 4) - 1)
