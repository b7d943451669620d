"""PostgreSQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta

from dq_spark.sql import json_text, regex
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import FALSE, TRUE, Sql, all_of, sql
from dq_spark.sql.traits import USUAL_SPELLINGS, Traits

# The server then ends the query of a client that was killed. Before 14 it lacks the setting, and Windows refuses it.
_WATCH_CLIENT = (
    "SELECT SET_CONFIG(name, '1000', FALSE) FROM pg_settings "
    "WHERE name = 'client_connection_check_interval' AND VERSION() LIKE '%linux%'"
)


class Postgres(Dialect):
    name = "postgres"
    label = "PostgreSQL"
    parser = "postgres"
    url_prefixes = ("jdbc:postgresql:",)
    driver = "org.postgresql.Driver"
    artifact = "org.postgresql:postgresql:42.7.15"
    tested_live = True
    version = Sql("VERSION()")
    own_versions = (
        r"PostgreSQL \d\d\.\d+( \((Debian|Ubuntu|Homebrew|Postgres\.app)[^)]*\))?( on \S+)?, compiled by .*, \d\d-bit"
    )
    takes_url_properties = True
    has_exact_text = True
    read_only_session = True
    flavor = regex.Flavor(prefix="", end=r"\Z")
    random = Sql("RANDOM()")
    from_hex = "DECODE({}, 'hex')"
    TEXT = Sql("TEXT")
    DECIMAL = Sql("NUMERIC")
    traits = Traits(
        orders_booleans=False,
        greatest_skips_nulls=True,
        float_remainders=False,
        shows_scale=True,
        shortest_floats=True,
        pipes_join_text=True,
        longest_match=True,
        extracts_decimals=True,
    )
    spellings = USUAL_SPELLINGS | {
        "dayofyear": "CAST(EXTRACT(DOY FROM {0}) AS INT)",
        "div": "CAST(DIV({0}, NULLIF({1}, 0)) AS BIGINT)",
        "last_day": "CAST(DATE_TRUNC('MONTH', CAST({0} AS TIMESTAMP)) + INTERVAL '1 MONTH -1 DAY' AS DATE)",
        "regexp_extract": "(REGEXP_MATCH({0}, {1}))[{group}]",
        "regexp_replace": "REGEXP_REPLACE({0}, {1}, {2}, 'g')",
        "weekofyear": "CAST(EXTRACT(WEEK FROM {0}) AS INT)",
    }

    def properties(self, read_only: bool, timeout: timedelta, given: Mapping[str, str]) -> dict[str, str]:
        # The driver sets the session's zone to the JVM's, after any start-up options. No primitive depends on it.
        settings = [
            f"statement_timeout={int(timeout.total_seconds() * 1000)}",
            "standard_conforming_strings=on",
            "jit=off",
        ]
        settings += ["default_transaction_read_only=on"] * read_only
        options = " ".join([*(f"-c {setting}" for setting in settings), given.get("options", "")]).strip()
        found = {"options": options, "ApplicationName": "dq_spark"}
        found["sessionInitStatement"] = f"{_WATCH_CLIENT}; " + given.get("sessionInitStatement", "SET TIME ZONE 'UTC'")
        return found | ({"readOnly": "true", "readOnlyMode": "always"} if read_only else {})

    def ending(self, tag: str) -> tuple[Sql, dict[str, str]]:
        ours = sql("pid <> PG_BACKEND_PID() AND usename = SESSION_USER AND STRPOS(query, {}) > 0", self.text(tag))
        return sql("SELECT COUNT(PG_TERMINATE_BACKEND(pid)) AS dq__n FROM pg_stat_activity WHERE {}", ours), {}

    def is_zoned(self, time: Sql) -> Sql | None:
        return sql("PG_TYPEOF({}) = 'timestamptz'::REGTYPE", time)

    def column_type(self, native: str, spark_type: str) -> str:
        return native if native in ("time", "timetz", "bit", "varbit", "money") else spark_type

    def table_names(self, schema: str, catalog: str | None) -> Sql:
        """The standard's list lacks materialized views, and has each partition beside its table."""
        return sql(
            "SELECT CAST(relname AS TEXT) AS dq__name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE nspname = {} AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition",
            self.text(schema),
        )

    def folded(self, word: str) -> str:
        return word.lower()

    def same(self, left: Sql, right: Sql) -> Sql:
        return sql("ARRAY[{}] = ARRAY[{}]", left, right)  # IS NOT DISTINCT FROM cannot be hashed

    def checksum(self, text: Sql) -> Sql:
        digits = sql("ENCODE(SUBSTR(SHA256(CONVERT_TO({}, 'UTF8')), 1, 8), 'hex')", text)
        return sql("CAST(CAST('x' || {} AS BIT(60)) AS BIGINT)", digits)

    def key_hash(self, keys: Sequence[Value]) -> Sql | None:
        hash = Sql("0")
        for key in keys:  # each is the seed of the next
            if key.kind is Kind.INTEGER:
                hash = sql("HASHINT8EXTENDED(COALESCE({}, -1), {})", self.cast(key.sql, self.BIGINT), hash)
            elif key.kind is Kind.TEXT:
                hash = sql("HASHTEXTEXTENDED(COALESCE({}, ''), {})", self.exact(key), hash)
            else:
                return None
        return hash

    def numbers(self, count: int, column: Sql) -> Sql:
        return sql("SELECT GENERATE_SERIES(0, {}) AS {}", count - 1, column)

    def is_nan(self, value: Value) -> Sql:
        return sql("{} = 'NaN'", value.sql) if value.kind in (Kind.FLOAT, Kind.DECIMAL) else FALSE

    def size(self, value: Value) -> Sql:
        # CARDINALITY would count the elements of the inner arrays too. An empty array has no dimensions.
        return sql("COALESCE(ARRAY_LENGTH({0}, 1), CARDINALITY({0}))", value.sql)

    def exact(self, value: Value) -> Sql:
        return sql('(CAST({} AS TEXT) COLLATE "C")', value.sql) if value.kind is Kind.TEXT else value.sql

    def searchable(self, text: Sql) -> Sql:
        return sql('(CAST({} AS TEXT) COLLATE "default")', text)  # under "C", UPPER would know only ASCII

    def indexed(self, column: Value, texts: Sequence[str]) -> Sql:
        return super().indexed(column.at(self.cast(column.sql, self.TEXT)), texts)  # a uuid or an enum could refuse it

    def portable(self, value: Value) -> Sql:
        if value.kind is Kind.BINARY:
            return sql("UPPER(ENCODE({}, 'hex'))", value.sql)
        utc = sql("({} AT TIME ZONE 'UTC')", value.sql) if value.kind is Kind.INSTANT else value.sql
        return self.cast(utc, self.TEXT)

    def rounded(self, double: Sql) -> Sql:
        return self.cast(super().rounded(self.cast(double, self.DECIMAL)), self.DOUBLE)

    def matches(self, text: Sql, java: str, ignore_case: bool = False) -> Sql:
        return sql("({} ~ {})", text, self.regex(java, ignore_case))

    def extract(self, text: Sql, java: str, group: int) -> Sql:
        return sql("(REGEXP_MATCH({}, {}))[{}]", text, self.regex(java), group)

    def is_json(self, text: Sql) -> Sql:
        """Before version 16 nothing tests JSON without throwing, so its grammar is reduced until one value is left."""

        def replaced(within: Sql, pattern: str, by: str) -> Sql:
            return sql("REGEXP_REPLACE({}, {}, {}, 'g')", within, self.regex(pattern), self.text(by))

        tokens = replaced(replaced(replaced(text, json_text.STRING, "S"), json_text.SCALAR, "V"), r"[ \t\n\r]", "")
        step = replaced(Sql("s"), r"\[(?:[SV](?:,[SV])*)?\]|\{(?:S:[SV](?:,S:[SV])*)?\}", "V")
        reduces = (
            "EXISTS (WITH RECURSIVE r(s) AS (SELECT {} UNION SELECT {} FROM r) SELECT 1 FROM r WHERE s IN ('S', 'V'))"
        )
        return all_of(self.matches(text, json_text.TOKENS), sql(reduces, tokens, step))

    def count_if(self, condition: Sql) -> Sql:
        return Sql("COUNT(*)") if condition == TRUE else sql("COUNT(*) FILTER (WHERE {})", condition)
