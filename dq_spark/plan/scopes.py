"""A job's scope on its opened sources, for any of its bins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol, runtime_checkable

from dq_spark.errors import RuleError, ScopeError
from dq_spark.job.model import Job
from dq_spark.scope.bins import Bin
from dq_spark.scope.context import Context
from dq_spark.scope.filters import filter_sql
from dq_spark.scope.names import ScopeNames
from dq_spark.scope.rows import ROWS, Level, Rows, Scope
from dq_spark.scope.slicing import Slicer
from dq_spark.sql.columns import Table
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.dialects import dialects
from dq_spark.sql.fragment import Sql, sql


class Catalog(Protocol):
    """All that planning knows of a job's sources: their names and columns."""

    @property
    def dialect(self) -> Dialect: ...

    def source(self, bin: Bin) -> Table: ...

    def table(self, name: str, bin: Bin) -> Table:
        """One of the job's `tables`. Raises `RuleError`, since it costs only the rules that need it."""

    def scope_names(self, bin: Bin) -> ScopeNames: ...


@runtime_checkable
class Remembers(Protocol):
    """A catalog whose session may remember a table as it was."""

    def refresh(self, name: Sql) -> None: ...


def context_of(job: Job, catalog: Catalog, dialect: Dialect, source: Table, bin: Bin) -> Context:
    """What the job's names and SQL mean on this source. It does not know the scope's rows."""
    settings = job.settings
    return Context(
        dialect,
        dialects()[settings.dialect](),
        source.columns,
        catalog.scope_names(bin),
        tuple(settings.tables),
        lambda name: catalog.table(name, bin),
        settings.vars | bin.variables(),
        (source.whole or source).relation,
        refresh=catalog.refresh if isinstance(catalog, Remembers) else None,
    )


class Scopes:
    def __init__(self, job: Job, catalog: Catalog) -> None:
        self.job, self.catalog = job, catalog
        self._scopes: dict[tuple[object, Bin | None], Scope] = {}
        self._rows: dict[object, Rows] = {}

    def scope(self, bin: Bin) -> Scope:
        """Raises `ScopeError` if the job's settings do not suit the source's columns."""
        source = self.catalog.source(bin)
        if (key := (source.relation, bin if self.job.rows_vary else None)) not in self._scopes:
            self._scopes[key] = self._scope(source, bin)
        return self._scopes[key]

    def rows(self, bins: Sequence[Bin], level: Level = "limit", written: bool = False) -> Rows:
        """The rows of consecutive bins that share a source."""
        if (key := (bins[0], len(bins), level, written)) not in self._rows:
            self._rows[key] = self.scope(bins[0]).rows(bins, level, written)
        return self._rows[key]

    def context(self, bins: Sequence[Bin], level: Level = "limit") -> Context:
        """Only for a single bin does it know the run date, and the scope's rows."""
        if len(bins) > 1:
            return self.undated_context(bins[0])
        context = context_of(self.job, self.catalog, self.catalog.dialect, self.scope(bins[0]).table, bins[0])
        return replace(context, scope_rows=lambda back: self.rows([bins[0].earlier(back)], level).query)

    def undated_context(self, bin: Bin) -> Context:
        context = context_of(self.job, self.catalog, self.catalog.dialect, self.scope(bin).table, bin)
        return replace(context, variables=self.job.settings.vars)

    def _scope(self, source: Table, bin: Bin) -> Scope:
        job, settings = self.job, self.job.settings
        context = context_of(job, self.catalog, self.catalog.dialect, source, bin)
        masks = (name for name in settings.mask if name not in job.inherited_masks and not _is_known(name, context))
        for key, names in (("key", settings.key), ("samples", settings.samples.columns), ("mask", masks)):
            with blamed_on(key):
                for name in names:
                    context.column(name)
        return scope_of(job, context, source)


def scope_of(job: Job, context: Context, table: Table) -> Scope:
    """The job's time slice, filter and limit on a table. Raises `ScopeError` if they do not suit its columns."""
    unfiltered = sql("SELECT * FROM {} {}", table.relation, ROWS)
    context = replace(context, scope_rows=lambda back: unfiltered)
    with blamed_on("time_slice"):
        column = job.time_slice.column
        slicer = Slicer(context.dialect, context.column(column), job.time_slice) if column else None
    with blamed_on("filter"):
        return Scope(context.dialect, table, slicer, filter_sql(job.settings.filter, context), job.settings.limit)


def _is_known(column: str, context: Context) -> bool:
    return bool(context.columns.get(column)) or any(context.table(t).columns.get(column) for t in context.table_names)


@contextmanager
def blamed_on(key: str) -> Iterator[None]:
    """Make an error inside that of the whole run, and of this key of the job file."""
    try:
        yield
    except RuleError as error:
        raise ScopeError(f"{key}: {error}") from None
