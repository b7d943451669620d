"""MariaDB."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from dq_spark.errors import RuleError
from dq_spark.sql import json_text, regex
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialect import Dialect, Fetch
from dq_spark.sql.fragment import TRUE, Sql, all_of, any_of, listed, sql
from dq_spark.sql.traits import USUAL_SPELLINGS, Traits

_LOOKALIKES = {"timestamp_ntz": ("timestamp", "datetime"), "double": ("float", "double")}
"""For a type of Spark 3.5's, the one that it may hide and the one that it stands for."""
_MOST_KILLED = 256
_STARTS = {
    "YEAR": "DATE_FORMAT({0}, '%Y-01-01')",
    "QUARTER": "MAKEDATE(YEAR({0}), 1) + INTERVAL (QUARTER({0}) - 1) QUARTER",
    "MONTH": "DATE_FORMAT({0}, '%Y-%m-01')",
    "WEEK": "DATE({0}) - INTERVAL WEEKDAY({0}) DAY",
    "DAY": "DATE_FORMAT({0}, '%Y-%m-%d')",
    "HOUR": "DATE_FORMAT({0}, '%Y-%m-%d %H:00:00')",
    "MINUTE": "DATE_FORMAT({0}, '%Y-%m-%d %H:%i:00')",
    "SECOND": "DATE_FORMAT({0}, '%Y-%m-%d %H:%i:%s')",
}


class MariaDb(Dialect):
    name = "mariadb"
    label = "MariaDB"
    parser = "mysql"
    url_prefixes = ("jdbc:mariadb:",)
    driver = "org.mariadb.jdbc.Driver"
    artifact = "org.mariadb.jdbc:mariadb-java-client:3.5.11"
    tested_live = True
    version = Sql("CONCAT(VERSION(), ' ', @@version_comment)")  # some name themselves only in the comment
    own_versions = r"\d\d\.[\d.-]+-MariaDB.*"
    has_exact_text = True
    read_only_session = True
    quotes = (("`", "`"),)
    backslash_escapes = True
    flavor = regex.Flavor(prefix="(?s-i)")
    max_columns = 500
    strict_casts = False
    has_covariance = False
    from_hex = "UNHEX({})"
    TEXT = Sql("CHAR CHARACTER SET utf8mb4")
    BIGINT = Sql("SIGNED")
    DOUBLE = Sql("DOUBLE")
    FLOAT = Sql("FLOAT")
    DECIMAL = Sql("DECIMAL(50, 30)")
    EXACT = Sql("utf8mb4_nopad_bin")
    READ_ONLY = "tx_read_only=1"
    traits = Traits(loose_equality=True, integer_booleans=True, has_nan=False, shows_scale=True, length_counts="bytes")
    spellings = USUAL_SPELLINGS | {
        "add_time": "{0} + INTERVAL {1} {unit}",
        "bit_and": "CAST({0} & {1} AS SIGNED)",
        "count_distinct_rows": "COUNT(DISTINCT {0})",
        **{f"date_trunc {unit}": f"CAST({start} AS DATETIME)" for unit, start in _STARTS.items()},
        "div": "{0} DIV {1}",
        "float_to_decimal": "CAST({0} AS DECIMAL(65, 25))",
        "regexp_extract": "CASE WHEN {0} REGEXP {1} THEN REGEXP_REPLACE({0}, {2}, {3}) END",
        # Past the last part it gives that part again, so empty ones are added.
        "split_part": "SUBSTRING_INDEX(SUBSTRING_INDEX(CONCAT({0}, REPEAT({1}, {2})), {1}, {2}), {1}, -1)",
        "split_part from_end": "SUBSTRING_INDEX(SUBSTRING_INDEX(CONCAT(REPEAT({1}, -{2}), {0}), {1}, {2}), {1}, 1)",
        "to_timestamp": "CAST({0} AS DATETIME(6))",
        "trim_characters": "",  # its TRIM takes them as one word
    }

    def url(self, given: str) -> str:
        """Spark knows only MySQL's scheme, and would otherwise wrap names in quotes that make them strings."""
        return f"jdbc:mysql:{given[len('jdbc:mariadb:') :]}{'&' if '?' in given else '?'}permitMysqlScheme"

    def properties(self, read_only: bool, timeout: timedelta, given: Mapping[str, str]) -> dict[str, str]:
        # Some of the server's modes change what a string or a name means, and short sort keys merge long values.
        settings = ["time_zone='+00:00'", "sql_mode=''", "div_precision_increment=18", "max_sort_length=65536"]
        settings += filter(None, [self.READ_ONLY if read_only else None, given.get("sessionVariables")])
        return {"sessionVariables": ",".join(settings), "uuidAsString": "true", "yearIsDateType": "false",
                "tinyInt1isBit": "false", "forceConnectionTimeZoneToSession": "false"}  # fmt: skip

    def ending(self, tag: str) -> tuple[Sql, dict[str, str]]:
        """KILL takes one connection, so it is repeated. The first that finds none fails, which ends the rest."""
        ours = sql("id <> CONNECTION_ID() AND id < @dq__id AND INSTR(info, {}) > 0", self.text(tag))
        kill = sql("SET @dq__id = (SELECT MAX(id) FROM information_schema.processlist WHERE {}); KILL @dq__id", ours)
        return listed([Sql("SELECT 1; SET @dq__id = ~0"), *[kill] * _MOST_KILLED], "; "), {"allowMultiQueries": "true"}

    def hidden_types(self, relation: Sql, columns: Sequence[Value], fetch: Fetch) -> Mapping[str, str]:
        """No function tells a type, so it is looked up for the columns that each output comes from."""
        from dq_spark.sql.column_origins import origins_of, tables_of  # which loads sqlglot

        query = f"SELECT * FROM {relation} dq__source" if relation.text[0] != "(" else relation.text
        doubtful = [column for column in columns if column.type in _LOOKALIKES]
        declared = self._declared_types(tables_of(query, self.parser), fetch) if doubtful else []
        found = {}
        for column in doubtful:
            hidden, usual = _LOOKALIKES[column.type]
            origins = origins_of(column.name, query, self.parser)
            types = {type for name, type in declared if origins.names is None or name.lower() in origins.names}
            if hidden not in types or (origins.is_computed and column.kind is Kind.FLOAT):  # arithmetic gives doubles
                continue
            if usual in types or origins.is_computed or origins.names is None:
                raise RuleError(
                    f'Spark 3.5 cannot tell whether "{column.name}" is a {hidden.upper()} or a {usual.upper()}. In the '
                    f"outermost SELECT, name the table's column as it is, or write CAST(... AS {usual.upper()})"
                )
            found[column.name] = hidden
        return found

    def _declared_types(self, tables: Sequence[tuple[str, str]] | None, fetch: Fetch) -> Sequence[Sequence[str]]:
        """The names and types of the columns of these tables, or else of all in the database."""
        places = [
            (self.text(schema) if schema else Sql("DATABASE()"), self.text(name)) for schema, name in tables or ()
        ]
        among = any_of(*(sql("table_schema = {} AND table_name = {}", *place) for place in places))
        listing = "SELECT column_name AS dq__name, CAST(data_type AS CHAR) AS dq__type FROM information_schema.columns"
        return fetch(sql(listing + " WHERE {}", Sql("table_schema = DATABASE()") if tables is None else among))

    def column_type(self, native: str, spark_type: str) -> str:
        return {"TIMESTAMP": "timestamp", "DATETIME": "timestamp_ntz", "TIME": "time"}.get(native, spark_type)

    def instant(self, time: datetime) -> Sql:
        return self.local_time(time.astimezone(timezone.utc).replace(tzinfo=None))  # the session is in UTC

    def computed_first(self, query: Sql) -> Sql:
        # Merged into the outer query, its conditions would be tested last, after a subquery for every row.
        return self.limit(query, 2**63 - 1)

    def same(self, left: Sql, right: Sql) -> Sql:
        return sql("{} <=> {}", left, right)

    def exact(self, value: Value) -> Sql:
        if value.kind is not Kind.TEXT:
            return value.sql
        return sql("(CONVERT({} USING utf8mb4) COLLATE {})", value.sql, self.EXACT)

    def indexed(self, column: Value, texts: Sequence[str]) -> Sql:
        # The column's character set may not hold other text, and the comparison would then be an error.
        return super().indexed(column, texts) if all(text.isascii() for text in texts) else TRUE

    def portable(self, value: Value) -> Sql:
        if value.kind is Kind.BINARY:
            return sql("HEX({})", value.sql)
        if value.kind is Kind.BOOLEAN:
            return sql("CASE WHEN {0} THEN 'true' WHEN NOT {0} THEN 'false' END", value.sql)
        return sql("CONVERT({} USING utf8mb4)", value.sql)

    def divide(self, dividend: Sql, divisor: int) -> Sql:
        return sql("(({}) DIV {})", dividend, divisor)

    def epoch_days(self, day: Sql) -> Sql:
        return sql("DATEDIFF({}, DATE '1970-01-01')", day)

    def epoch_seconds(self, time: Value) -> Sql:
        return sql("(TO_SECONDS({}) - 62167219200)", time.sql)

    def concat(self, *texts: Sql) -> Sql:
        return sql("CONCAT({})", listed(texts))

    def matches(self, text: Sql, java: str, ignore_case: bool = False) -> Sql:
        return sql("({} REGEXP {})", text, self.regex(java, ignore_case))

    def extract(self, text: Sql, java: str, group: int) -> Sql:
        return sql("REGEXP_REPLACE({}, {}, {})", text, self.regex(java), self.text(f"{self.group_mark}{group}"))

    def is_json(self, text: Sql) -> Sql:
        return all_of(self.matches(text, json_text.TOKENS), sql("JSON_VALID({}) = 1", text))

    def quantile(self, double: Sql, q: Decimal) -> Sql | None:
        return None
