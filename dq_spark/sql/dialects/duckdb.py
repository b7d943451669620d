"""DuckDB."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta

from dq_spark.sql import json_text, regex
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialect import Dialect, Fetch
from dq_spark.sql.fragment import FALSE, Sql, all_of, sql
from dq_spark.sql.traits import USUAL_SPELLINGS, Traits

_TYPES = {
    "UTINYINT": "smallint", "USMALLINT": "int", "INTEGER": "int", "UINTEGER": "bigint", "UBIGINT": "decimal(20,0)",
    "HUGEINT": "decimal(38,0)", "UHUGEINT": "decimal(38,0)", "VARCHAR": "string", "UUID": "string", "JSON": "string",
    "BLOB": "binary", "TIMESTAMP WITH TIME ZONE": "timestamp",
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), "timestamp_ntz"),
}  # fmt: skip


class DuckDb(Dialect):
    name = "duckdb"
    label = "DuckDB"
    parser = "duckdb"
    url_prefixes = ("jdbc:duckdb:",)
    driver = "org.duckdb.DuckDBDriver"
    artifact = "org.duckdb:duckdb_jdbc:2.0.0.1"
    tested_live = True
    has_exact_text = True
    read_only_session = True
    flavor = regex.Flavor(look_around=False, back_references=False, boundary=r"\b")
    random = Sql("RANDOM()")
    safe_casts = True
    loose_text = "({} COLLATE NOCASE)"
    traits = Traits(
        greatest_skips_nulls=True, shows_scale=True, shortest_floats=True, pipes_join_text=True, trims_only_spaces=False
    )
    spellings = USUAL_SPELLINGS | {
        # Beside `d + 30 days` in one query, the JDBC build gets `d + 1 month` wrong, so the two take different forms.
        "add_time": "{0} - {1} * INTERVAL '-1 {unit}'",
        "add_time MONTH": USUAL_SPELLINGS["add_time"],
        "div integers": "{0} // NULLIF({1}, 0)",
        "regexp_replace": "REGEXP_REPLACE({0}, {1}, {2}, 'g')",
    }

    def properties(self, read_only: bool, timeout: timedelta, given: Mapping[str, str]) -> dict[str, str]:
        in_file = {"duckdb.read_only": "true"} if read_only else {}
        return in_file | {"jdbc_stream_results": "true", "sessionInitStatement": "SET TimeZone = 'UTC'"}

    def column_types(self, query: Sql, fetch: Fetch) -> Sequence[Sequence[str]]:
        """Spark refuses a result with a UUID, a list or a struct in it."""
        return fetch(sql("SELECT column_name, column_type FROM (DESCRIBE {})", query))

    def column_type(self, native: str, spark_type: str) -> str:
        if native.endswith("]") or native.startswith(("STRUCT", "MAP")):
            return f"[{native.lower()}]"
        return "string" if native.startswith(("ENUM", "VARCHAR")) else _TYPES.get(native, native.lower())

    def checksum(self, text: Sql) -> Sql:
        return sql("CAST('0x' || SUBSTR(SHA256({}), 1, 15) AS BIGINT)", text)

    def numbers(self, count: int, column: Sql) -> Sql:
        return sql("SELECT range AS {} FROM RANGE({})", column, count)

    def is_nan(self, value: Value) -> Sql:
        return sql("ISNAN({})", value.sql) if value.kind is Kind.FLOAT else FALSE

    def size(self, value: Value) -> Sql:
        if value.type.endswith("]]"):
            return sql("LEN({})", value.sql)
        return sql("CARDINALITY({})", value.sql) if value.type.startswith("[map") else super().size(value)

    def table_names(self, schema: str, catalog: str | None) -> Sql:
        database = self.text(catalog) if catalog else Sql("CURRENT_DATABASE()")
        return sql("{} AND TABLE_CATALOG = {}", super().table_names(schema, None), database)

    def exact(self, value: Value) -> Sql:
        return sql('(CAST({} AS VARCHAR) COLLATE "binary")', value.sql) if value.kind is Kind.TEXT else value.sql

    def portable(self, value: Value) -> Sql:
        if value.kind is Kind.BINARY:
            return sql("HEX({})", value.sql)
        return self.cast(
            sql("MAKE_TIMESTAMP(EPOCH_US({}))", value.sql) if value.kind is Kind.INSTANT else value.sql, self.TEXT
        )

    def divide(self, dividend: Sql, divisor: int) -> Sql:
        return sql("(({}) // {})", dividend, divisor)

    def epoch_seconds(self, time: Value) -> Sql:
        return self.floor(sql("EPOCH({})", time.sql))

    def length(self, text: Sql) -> Sql:
        return sql("LENGTH({})", text)

    def matches(self, text: Sql, java: str, ignore_case: bool = False) -> Sql:
        return sql("REGEXP_MATCHES({}, {})", text, self.regex(java, ignore_case))

    def is_json(self, text: Sql) -> Sql:
        return all_of(self.matches(text, json_text.TOKENS), sql("JSON_VALID({})", text))
