"""A job's source and further tables, each opened once, on the engine that will query it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from threading import RLock
from typing import Any, NamedTuple, TypeVar, cast

from pyspark.sql import DataFrame

from dq_spark.config.rows import EPOCH_FORMATS
from dq_spark.config.secrets import Secrets, without_passwords
from dq_spark.config.sources import Connection, Source
from dq_spark.engines.engine import Engine
from dq_spark.engines.failures import explained
from dq_spark.engines.jdbc import JdbcEngine
from dq_spark.engines.opened import Opened
from dq_spark.engines.spark import SparkEngine
from dq_spark.errors import DqError, RuleError, SourceError
from dq_spark.job.consistency import query_dialect
from dq_spark.job.model import Job
from dq_spark.plan.columns import needed_columns
from dq_spark.plan.further_tables import Needed, needed_of
from dq_spark.plan.scopes import context_of
from dq_spark.records import DATAFRAME
from dq_spark.scope.bins import Bin
from dq_spark.scope.names import ScopeNames
from dq_spark.scope.rows import ROWS
from dq_spark.session.databricks import read_secret
from dq_spark.sources.catalog import refresh_behind
from dq_spark.sources.opening import open_on_spark, tables_by_bin
from dq_spark.sources.pullup import pull, pushed_scope, streamed
from dq_spark.sources.time_travel import as_it_was
from dq_spark.sql.columns import Table
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import STAR, Sql, select, sql
from dq_spark.sql.translation import translate
from dq_spark.sql.user_text import prepare
from dq_spark.sql.variables import fill

Found = TypeVar("Found")
SPARK_QUERIES = 6
"""Sent at once, so that planning one overlaps running another."""


class Placed(NamedTuple):
    """An opened table, and the engine that holds it."""

    engine: Engine
    table: Table
    source: Source | None = None
    """For one in a database, with its placeholders filled."""

    @property
    def options(self) -> Mapping[str, str]:
        return self.source.options if self.source else {}


class JobSources:
    """The planner's `Catalog`. Those that share a `spark_engine` share the sources that it has open.

    `df` stands in for the source, and `frames` for further tables.
    """

    def __init__(
        self,
        job: Job,
        spark_engine: SparkEngine,
        bins: Sequence[Bin],
        df: DataFrame | None = None,
        frames: Mapping[str, DataFrame] | None = None,
    ) -> None:
        if df is None:
            job.require_source()
        self.job, self.spark_engine, self.bins = job, spark_engine, tuple(bins)
        self._own_bins = set(bins)
        self._df, self._frames = df, {name.casefold(): frame for name, frame in (frames or {}).items()}
        self._source = job.settings.source if df is None else None
        self._pushed_to = self._source.connection if self._source and job.settings.pushdown else None
        self.secrets = Secrets(lambda scope, key: read_secret(spark_engine.spark, scope, key))
        self._known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, RLock] = {}
        self.changed_rows: Table | None = None
        """Stands in for the source, once it is known what changed."""

    @property
    def pushdown(self) -> bool:
        return self._pushed_to is not None

    @property
    def engine(self) -> Engine:
        """The one that runs the job's queries."""
        return self.database(self._pushed_to) if self._pushed_to else self.spark_engine

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    @property
    def workers(self) -> int:
        return self._pushed_to.max_connections if self._pushed_to else SPARK_QUERIES

    @cached_property
    def label(self) -> str:
        return source_label(self._source)

    def parts(self) -> list[tuple[Bin, ...]]:
        """The bins that can share queries: consecutive ones that read the same table with the same columns."""
        if self.job.rows_vary or not self.job.time_slice.column:
            return [(bin,) for bin in self.bins]

        def table_of(bin: Bin) -> object:
            try:
                return self.source(bin).relation
            except DqError as error:
                return error

        return [tuple(bins) for _, bins in groupby(self.bins, table_of)]

    def filled_source(self) -> Source:
        """The source as Spark is given it, with its secrets."""
        assert self._source
        return self._filled(self._source, self.label, self.bins[0], self.spark_engine.dialect)

    def source(self, bin: Bin) -> Table:
        if self.changed_rows:
            return self.changed_rows
        if not self._source:
            assert self._df is not None
            if self.job.is_snapshot and bin not in self._own_bins:
                raise RuleError("@t1 needs a time_slice here, since a DataFrame has no earlier versions")
            return self._of_frame(self._df, self.job.name, "the DataFrame")
        engine, table, _ = self._open(self._source, self._source_label, bin, scoped=True)
        if self.pushdown:
            return table
        if engine is not self.spark_engine:
            table = self._once(("pulled", bin if self.job.rows_vary else None), lambda: self._pulled(None, bin))
        bins = self.bins if bin in self._own_bins and not self.job.rows_vary else (bin,)
        key = ("by bin", table.relation, bins[0], len(bins))
        found = self._once(key, lambda: tables_by_bin(self.spark_engine, table, self.job.time_slice, bins))[bin]
        if isinstance(found, DqError):
            raise found
        return found

    def table(self, name: str, bin: Bin) -> Table:
        engine, table, _ = self.in_place(name, bin)
        if engine is self.engine:
            return table
        if self.pushdown:  # only its columns are asked for, since loading the job refuses SQL that names it
            return replace(table, relation=Sql("dq__on_another_engine"))
        with explained(RuleError):
            return self._once(("pulled", name, bin if self.job.rows_vary else None), lambda: self._pulled(name, bin))

    def in_place(self, name: str | None, bin: Bin) -> Placed:
        """One of the job's `tables`, or for None its source, on the engine that holds it, whatever the job's mode."""
        if name is None:
            if self._source and self._source.connection:
                return self._open(self._source, self._source_label, bin, scoped=True)
            return Placed(self.spark_engine, self.source(bin))
        name = next((known for known in self.job.settings.tables if known.casefold() == name.casefold()), name)
        try:
            if (frame := self._frames.get(name.casefold())) is not None:
                return Placed(self.spark_engine, self._of_frame(frame, name, name))
            placed = self._open(self.job.settings.tables[name], name, bin)
        except SourceError as error:
            raise RuleError(str(error)) from None
        if malformed := placed.table.origin.malformed:
            raise RuleError(f'records of the table "{name}" could not be read: {malformed[1]}')
        return placed

    def table_on(self, engine: Engine, name: str, bin: Bin) -> Table:
        """One of the job's `tables`, for a query on this engine. Spark can read any."""
        placed = self.in_place(name, bin)
        if placed.engine is engine:
            return placed.table
        if engine is not self.spark_engine:
            raise RuleError(f'the table "{name}" is not in this database')
        return self._streamed(placed) if self.pushdown else self.table(name, bin)

    def scope_names(self, bin: Bin) -> ScopeNames:
        source = self.job.settings.source or Source(query="-")
        table = source.table and fill(self.secrets.resolve(source.table, hidden=False), bin.variables())
        file = source.path and source.path.rstrip("/").rpartition("/")[2].split(".")[0]

        def defaults() -> tuple[str, ...]:
            engine = self.database(source.connection) if source.connection and self._source else self.spark_engine
            return self._once("qualifiers", engine.default_qualifiers)

        return ScopeNames.of((self.job.name, source.alias, file), table, defaults)

    def refresh(self, name: Sql) -> None:
        """Bring up to date a table that only a rule's SQL names. If it cannot be read, that rule's query says so."""
        if not self.pushdown and ("frame", f"table {name}") not in self._known:
            with suppress(DqError), explained():
                self._of_frame(self.spark_engine.spark.table(name.text), f"table {name}", name.text)

    def _of_frame(self, frame: DataFrame, name: str, label: str) -> Table:
        def registered() -> Table:
            refresh_behind(self.spark_engine.spark, frame)
            return self.spark_engine.register(Opened(frame, self.spark_engine.dialect.quote(name)), label)

        with explained(SourceError, f"{label} cannot be read: "):
            return self._once(("frame", name), registered)

    @property
    def _source_label(self) -> str:
        return (self._source and (self._source.table or self._source.path)) or "the source's query"

    def _open(self, source: Source, label: str, bin: Bin, scoped: bool = False) -> Placed:
        dates, text = bin.variables(), source.model_dump_json()
        key = ("table", id(source), bin if self.job.rows_vary and fill(text, dates) != text else None)
        placed = self._once(key, lambda: self._opened(source, without_passwords(fill(label, dates)), bin, scoped))
        if self.job.may_travel and source.may_travel and not bin.is_now:
            then = self._once((key, bin), lambda: as_it_was(self.spark_engine, placed.table, bin, required=scoped))
            return placed._replace(table=then)
        return placed

    def _opened(self, written: Source, label: str, bin: Bin, scoped: bool) -> Placed:
        connection = written.connection or self._shared_connection(written)
        if not connection:
            column, format = self.job.time_slice.column, self.job.time_slice.format
            names = [column] if scoped and column else self._sliced_as(label)
            known = {name.casefold(): format for name in names if format and format not in EPOCH_FORMATS}
            source, sliced_by = self._filled(written, label, bin, self.spark_engine.dialect), column if scoped else None
            return Placed(self.spark_engine, open_on_spark(self.spark_engine, source, label, known, sliced_by))
        database = self.database(connection)
        source = self._filled(written, label, bin, database.dialect)
        return Placed(database, database.open(source, label), source)

    def _sliced_as(self, table: str) -> list[str]:
        """What a further table calls the time slice's column, if a rule compares it with the source."""
        column = (self.job.time_slice.column or "").casefold()
        rules = (rule for rule in self.job.rules if table.casefold() in map(str.casefold, rule.tables_compared()))
        return [{ours.casefold(): theirs for ours, theirs in rule.other_names()}.get(column, column) for rule in rules]

    def _pulled(self, name: str | None, bin: Bin) -> Table:
        """A database's table on Spark. Where the run date changes its rows, they are pulled for each bin."""
        job, bins = self.job, [bin] if self.job.rows_vary else self.bins
        database, table, source = placed = self.in_place(name, bin)
        assert isinstance(database, JdbcEngine) and source
        if name is None:
            where = pushed_scope(job, context_of(job, self, database.dialect, table, bin), bins)
            needed = Needed(needed_columns(job, table.columns), where)
        elif found := needed_of(job, name, table.columns, database.dialect, bins):
            needed = found
        else:
            return self._streamed(placed)
        with explained(SourceError, f"{table.columns.table} cannot be read: "):
            return pull(self.spark_engine, database, source, table, needed, job.name)

    def _streamed(self, placed: Placed) -> Table:
        database, table, _ = placed
        assert isinstance(database, JdbcEngine)
        query = select([STAR], sql("{} {}", table.relation, ROWS))
        return streamed(self.spark_engine, database, query, table.columns, placed.options)

    def _filled(self, written: Source, label: str, bin: Bin, dialect: Dialect) -> Source:
        """The source with its placeholders filled, and its query in the engine's dialect."""
        source, dates = self.secrets.source(written), bin.variables()
        changes: dict[str, Any] = {
            key: fill(text, dates) for key in ("table", "path") if (text := getattr(source, key))
        }
        changes["options"] = {name: fill(text, dates) for name, text in source.options.items()}
        if source.query:
            written_in = query_dialect(self.job, source)()
            values = self.job.settings.vars | dates | self.secrets.values(source.query)
            with explained(SourceError, f"{label}: "):
                changes["query"] = translate(prepare(source.query, written_in, values), written_in, dialect, ())
        return source.model_copy(update=changes)

    def _shared_connection(self, table: Source) -> Connection | None:
        """A further table is in the source's database; in pullup, only if Spark's catalog has none of its name."""
        source = self.job.settings.source
        if not source or not source.connection or table.path:
            return None
        in_spark = not self.pushdown and (table.query or self.spark_engine.has_table(table.location))
        return None if in_spark else source.connection

    def database(self, connection: Connection) -> JdbcEngine:
        quotes = self.job.settings.escape_character
        key = ("database", connection.model_dump_json())
        return self._once(key, lambda: JdbcEngine(self.spark_engine, self.secrets.connection(connection), quotes))

    def _once(self, key: Hashable, make: Callable[[], Found]) -> Found:
        """Make something once. A failure is remembered too, or a wrong password would be tried for every rule."""
        with self._locks.setdefault(key, RLock()):
            if key not in self._known:
                try:
                    self._known[key] = make()
                except DqError as error:
                    self._known[key] = error
        if isinstance(found := self._known[key], DqError):
            raise found
        return cast(Found, found)


def source_label(source: Source | None) -> str:
    """What runs say that they read. None is a DataFrame."""
    if source is None:
        return DATAFRAME
    database = source.connection.label if source.connection else None
    return without_passwords(" ".join(filter(None, (database, source.location.strip()))))
