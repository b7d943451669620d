"""Running inside a database, through Spark's JDBC reader."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from threading import BoundedSemaphore
from typing import Any
from urllib.parse import quote, urlencode

from pyspark.sql import DataFrame

from dq_spark.config.secrets import is_secret
from dq_spark.config.sources import Connection, Source
from dq_spark.engines.describing import is_of_a_type, one_by_one
from dq_spark.engines.failures import is_of_a_value
from dq_spark.engines.schemas import column_of
from dq_spark.engines.spark import SparkEngine
from dq_spark.engines.versions import at_least, is_connect
from dq_spark.errors import DqError, RuleError, SourceError
from dq_spark.sql.columns import Columns, Kind, Table, Value
from dq_spark.sql.dialect import Quotes
from dq_spark.sql.dialects.spark import Spark
from dq_spark.sql.fragment import Sql, named, nested, select, sql, when
from dq_spark.sql.names import name_parts, table_name
from dq_spark.sql.proof.probes import Probe
from dq_spark.sql.proof.proving import Finding, Proof, guarded

FETCH_SIZE = 10_000
_PARTITIONING = ("partitioncolumn", "lowerbound", "upperbound", "numpartitions")
_PART = Sql("dq__part")
_ROW = Sql("dq__row")


class JdbcEngine:
    """Unless it `is_trusted`, its dialect gives only the SQL that the server has proven."""

    def __init__(self, on: SparkEngine, connection: Connection, quotes: Quotes | None = None) -> None:
        if (dialect := connection.dialect) is None:
            raise SourceError("the connection's url is of no known database. docs/pushdown.md lists them")
        self.spark, self._stopper = on.spark, on.stopper
        self._plain = dialect(quotes)
        self.dialect = guarded(self._plain, self._require)
        self._proof = on.proofs.setdefault(connection.model_dump_json(), Proof(dialect()))
        self._unreachable: SourceError | None = None
        self.workers = connection.max_connections
        self._connection = connection
        self._connections = BoundedSemaphore(connection.max_connections)
        self._ending = None if connection.unity_catalog else self._plain.ending(self._stopper.tag)
        self._stopper.watch(self._end_queries)

    @cached_property
    def is_trusted(self) -> bool:
        """Whether our tests have run this database. The server may be asked which it is."""
        return self._connection.is_tested and self._proof.is_genuine(self._collect)

    def findings(self) -> dict[str, dict[Probe, Finding]]:
        """The server's answers to every probe, by family."""
        try:
            self.describe(self._plain.numbers(1, _ROW))
        except DqError as error:
            raise SourceError(f"the database cannot be reached: {error}") from None
        return self._proof.findings(self._collect)

    def _require(self, feature: str, kinds: Collection[Kind | None]) -> None:
        """A failure to connect is remembered, or it would be tried for every rule."""
        if self._unreachable:
            raise self._unreachable
        try:
            if not self.is_trusted:
                self._proof.require(feature, kinds, self._collect)
        except SourceError as error:
            self._unreachable = error
            raise

    def open(self, source: Source, label: str) -> Table:
        if source.query:
            relations = [sql("({})", Sql(source.query))]
        else:  # first as the database would read the name, then as it was typed
            relations = list(dict.fromkeys(table_name(source.location, self._plain, typed) for typed in (False, True)))
        errors: list[Exception] = []
        for relation in relations:
            try:
                columns = self._columns_of(relation, is_table=not source.query)
                return Table(relation, Columns(label, self._with_true_types(relation, columns)))
            except RuleError as error:
                errors.append(error)
            except SourceError as error:
                errors = [error]
                break
        raise SourceError(f"{label} cannot be read: {errors[0]}")

    def _columns_of(self, relation: Sql, is_table: bool) -> Sequence[Value]:
        try:
            return self.describe(sql("SELECT * FROM {} dq__source", relation))
        except RuleError as error:
            if not is_of_a_type(error):
                raise
            if not (declared := self._declared(relation) if is_table else []):
                raise RuleError(
                    f"{str(error).rstrip('.')}. Cast that column in a source query, or leave it out"
                ) from None
            return one_by_one(self._plain, relation, declared, self.describe)

    def _declared(self, table: Sql) -> list[tuple[str, str]]:
        """The name and type of each column, as the database's catalog has them."""
        name, *above = (part for part, _ in reversed(name_parts(table.text)))
        schema, catalog = (*above, None, None)[:2]
        listed = self.fetch(self._plain.declared_columns(name, schema, catalog))
        return [(row[1], row[2]) for row in sorted(listed, key=lambda row: row[0])]

    def _with_true_types(self, relation: Sql, columns: Sequence[Value]) -> list[Value]:
        """Spark 3.5 does not pass on the database's names for types."""
        types = {} if at_least(self.spark.version, 4) else self._plain.hidden_types(relation, columns, self.fetch)
        return [column_of(c.name, types[c.name], self.dialect) if c.name in types else c for c in columns]

    def describe(self, query: Sql) -> Columns:
        dialect = self._plain
        if types := dialect.column_types(query, self.fetch):
            found = [(name, native, "") for name, native in types]
        else:
            with self._connections, self._stopper.running():
                fields = self._read(query).schema.fields
            found = [(f.name, f.metadata.get("jdbcClientType", ""), f.dataType.simpleString()) for f in fields]
        return Columns("the query", [column_of(n, dialect.column_type(own, spark), dialect) for n, own, spark in found])

    def fetch(self, query: Sql) -> Sequence[Sequence[Any]]:
        """On a database whose messages we have not seen, an unknown failure is no rule's, and so is not sent again."""
        try:
            return self._collect(query)
        except RuleError as error:
            if self.is_trusted or is_of_a_value(error):
                raise
            with self._connections, self._stopper.running():
                self._read(query).schema  # noqa: B018 - which reads no row, and fails if the query is at fault
            raise SourceError(str(error)) from None

    def _collect(self, query: Sql) -> Sequence[Sequence[Any]]:
        # With a fetch size PostgreSQL uses a cursor, and so never a parallel plan.
        with self._connections, self._stopper.running():
            return self._read(query, {"fetchsize": "0"}).collect()

    def frame(self, query: Sql, columns: Sequence[Value], options: Mapping[str, str] | None = None) -> DataFrame:
        """Values cross as text where a time zone or a driver's own types could alter them."""
        names = [Sql(f"c{index}") for index in range(len(columns))]
        outputs = [named(self._sent(column), name) for column, name in zip(columns, names, strict=True)]
        if packs := not self.dialect.spark_quotes_names:
            outputs = [named(self.dialect.packed([self.dialect.portable(column) for column in columns]), _ROW)]
        reading = {"fetchsize": str(FETCH_SIZE)} | {name.lower(): value for name, value in (options or {}).items()}
        if "partitioncolumn" in reading:
            outputs.append(named(Columns("the source", columns).find(reading["partitioncolumn"]).sql, _PART))
            reading["partitioncolumn"] = _PART.text
        with self._connections, self._stopper.running():
            frame = self._read(select(outputs, nested(query, Sql("dq__sent"))), reading)
            if packs:
                unpacked = (f"FROM_JSON({_ROW}, 'array<string>')[{at}] AS {name}" for at, name in enumerate(names))
                frame = frame.selectExpr(*unpacked)
            received = (named(_received(name, column), name).text for column, name in zip(columns, names, strict=True))
            return frame.selectExpr(*received)

    def partitioning(self, query: Sql, columns: Columns, options: Mapping[str, str], strict: bool) -> dict[str, str]:
        """The options of a partitioned read, with bounds and a count found where they are left out.

        Unless it is `strict`, a query without the partition column is read in one piece.
        """
        given = {name.lower(): value for name, value in (*self._connection.options.items(), *options.items())}
        name = given.get("partitioncolumn")
        if not name or not (strict or columns.get(name)):
            return {key: value for key, value in options.items() if key.lower() not in _PARTITIONING}
        column = columns.find(name)
        if "lowerbound" not in given and column.kind is Kind.INTEGER:
            ends = [self.dialect.cast(sql(end, column.sql), self.dialect.BIGINT) for end in ("MIN({})", "MAX({})")]
            outputs = [named(end, Sql(f"dq__m{index}")) for index, end in enumerate(ends)]
            low, high = self.fetch(select(outputs, nested(query, Sql("dq__source"))))[0]
            given |= {"lowerbound": str(low or 0), "upperbound": str((high or 0) + 1)}
        given["numpartitions"] = given.get("numpartitions", str(self.workers))
        return dict(options) | {name: given[name] for name in _PARTITIONING if name in given}

    def default_qualifiers(self) -> tuple[str, ...]:
        database = re.split(r"[/:]", re.split(r"[?;]", self._connection.url)[0])[-1]
        return database, database.partition(".")[0], "public", "main", "dbo"

    def shown(self, query: Sql) -> str:
        prelude, body = self.dialect.hoisted(query)
        return f"{prelude} {body}" if prelude else body.text

    def _sent(self, column: Value) -> Sql:
        native = {Kind.INTEGER: self.dialect.BIGINT, Kind.FLOAT: self.dialect.DOUBLE}.get(column.kind)
        return self.dialect.cast(column.sql, native) if native else self.dialect.portable(column)

    def _end_queries(self) -> None:
        """Spark's driver sends this, as its query for a schema, since every task's place may be taken."""
        if self._ending:
            statement, properties = self._ending
            self._load(f"{statement} -- ", "dq__none", properties).schema  # noqa: B018 - Spark Connect waits for this

    def _read(self, query: Sql, extra: Mapping[str, str] | None = None) -> DataFrame:
        prelude, table = self._plain.sent(query)
        # The tag comes first, since a server's list of statements cuts them short.
        return self._load(f"/* {self._stopper.tag} */ {prelude or ''}" if self._ending else prelude, table, extra)

    def _load(self, prelude: str | None, table: str, extra: Mapping[str, str] | None) -> DataFrame:
        connection, dialect = self._connection, self._plain
        given = {name: value for name, value in connection.options.items() if name.lower() not in _PARTITIONING}
        properties = {
            **given,
            **dialect.properties(connection.read_only, connection.query_timeout, given),
            **(extra or {}),
        }
        options = {
            **self._route(properties),
            "queryTimeout": str(max(1, int(connection.query_timeout.total_seconds()))),
            "preferTimestampNTZ": "true",
            "pushDownPredicate": "false",  # Spark's own filters would compare in the database's collation
            "prepareQuery": prelude,
            **properties,
            "dbtable": table,
        }
        return self.spark.read.format("jdbc").options(**{k: v for k, v in options.items() if v is not None}).load()

    def _route(self, properties: Mapping[str, str]) -> dict[str, str | None]:
        """The reader's options that lead to the database. Unity Catalog holds them all under one name."""
        connection, dialect = self._connection, self._plain
        if connection.unity_catalog:
            return {"databricks.connection": connection.unity_catalog}
        url = dialect.url(connection.url)
        if dialect.takes_url_properties and is_connect(self.spark):
            url = _with_properties(url, properties)
        place = {"url": url, "driver": connection.driver or dialect.driver}
        return place | {"user": connection.user, "password": connection.password}


def _with_properties(url: str, properties: Mapping[str, str]) -> str:
    """Spark Connect puts the names of options in lower case, and the driver would then ignore them.

    Secrets are left out, since a URL can reach Spark's logs.
    """
    lost = {name: value for name, value in properties.items() if name not in (name.lower(), "sessionInitStatement")}
    shown = {name: value for name, value in lost.items() if not is_secret(name)}
    return f"{url}{'&' if '?' in url else '?'}{urlencode(shown, safe='/', quote_via=quote)}"


def _received(name: Sql, column: Value) -> Sql:
    if column.kind in (Kind.TEXT, Kind.OTHER):
        return name
    if column.kind is Kind.BINARY:
        return sql("UNHEX({})", name)
    spark = Spark()
    value = spark.convert(sql("{} || 'Z'", name) if column.kind is Kind.INSTANT else name, spark.type(column.type))
    if column.kind is Kind.DATE:  # whose cast would drop the era
        value = when(sql("{} NOT LIKE '%BC%'", name), value)
    problem = spark.text(f'column "{column.name}" holds a value that Spark\'s {column.type} cannot')
    return sql(
        "COALESCE({0}, IF({1} IS NULL OR CAST({1} AS STRING) = 'NaN', NULL, RAISE_ERROR({2})))", value, name, problem
    )
