"""Reading a database table into Spark: once, and no more of it than the job needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dq_spark.config.sources import Source
from dq_spark.engines.jdbc import JdbcEngine
from dq_spark.engines.opened import Opened
from dq_spark.engines.spark import SparkEngine
from dq_spark.errors import RuleError
from dq_spark.job.model import Job
from dq_spark.monitors.options import Drift, Freshness
from dq_spark.plan.strays import counts_strays
from dq_spark.rules.expectations import Expectation
from dq_spark.scope.bins import Bin
from dq_spark.scope.context import Context
from dq_spark.scope.filters import filter_sql
from dq_spark.scope.rows import ROWS
from dq_spark.scope.slicing import Slicer
from dq_spark.sql.columns import Columns, Kind, Table, Value
from dq_spark.sql.dialects import dialects
from dq_spark.sql.fragment import FALSE, TRUE, Sql, all_of, any_of, named, select, sql
from dq_spark.sql.user_query import UserQuery
from dq_spark.sql.user_text import prepare
from dq_spark.sql.variables import DATE_VARIABLES


def pull(engine: SparkEngine, database: JdbcEngine, source: Source, table: Table, where: Sql, job: Job) -> Table:
    spark, needed = engine.dialect, _needed(job, table.columns)
    query = select([column.sql for column in needed], sql("{} {}", table.relation, ROWS), where)
    options = database.partitioning(query, Columns(table.columns.table, needed), source.options)
    frame = database.frame(query, needed, options)
    frame = engine.cached(frame.coalesce(database.workers) if options != source.options else frame)

    def output(column: Value) -> Sql:
        if column in needed:
            return Sql(f"c{needed.index(column)}")
        # It keeps its place in the schema, and cannot pass for data.
        unread = sql("RAISE_ERROR({})", spark.text(f'column "{column.name}" was not read from the database'))
        return spark.cast(unread, spark.TEXT if column.kind is Kind.OTHER else Sql(column.type))

    frame = frame.selectExpr(*(named(output(column), spark.quote(column.name)).text for column in table.columns))
    return engine.register(Opened(frame, spark.quote(source.table or job.name)), table.columns.table)


def pushed_scope(job: Job, context: Context, bins: Sequence[Bin]) -> Sql:
    """A condition for the database that keeps at least the job's rows. Spark applies the exact scope afterwards."""
    options, filter = job.time_slice, job.settings.filter
    if filter and any(re.search(r"(?i)\bselect\b", condition.sql or "") for condition in filter.conditions()):
        return TRUE  # a subquery in the filter sees the whole source
    conditions = []
    with suppress(RuleError):
        conditions.append(filter_sql(filter, context, structured_only=True))
    looks_outside = any(rule.scope == "table" for rule in job.rules) or any(
        isinstance(m, Freshness) for m in job.monitors
    )
    with suppress(RuleError):
        if options.column and not looks_outside:
            slicer = Slicer(context.dialect, context.column(options.column), options)
            reach = (*bins[0].and_earlier(job.bins_back), *bins[1:])
            strays = slicer.stray if counts_strays(job, slicer) else FALSE
            if slicer.misfit == FALSE:
                conditions.append(any_of(slicer.within(reach), strays))
            elif options.operator == "=":
                conditions.append(any_of(slicer.near(reach), strays))
    return all_of(*conditions)


def _needed(job: Job, columns: Columns) -> list[Value]:
    """The columns whose names the job mentions anywhere."""
    settings, dialect = job.settings, dialects()[job.settings.dialect]()
    values = settings.vars | dict.fromkeys(DATE_VARIABLES, "1")
    queries = (UserQuery(prepare(text, dialect, values), dialect) for rule in job.rules for text, _ in rule.own_sql())
    drifts = any(isinstance(monitor, Drift) and not monitor.columns for monitor in job.monitors)
    if settings.profile or settings.limit or drifts or any(query.reads_all_columns for query in queries):
        return list(columns)
    if any(isinstance(rule, Expectation) and not rule.may_compile for rule in job.rules):
        return list(columns)  # a custom expectation can read any
    mentions = " ".join(_texts([job.written, settings.vars])).casefold()

    def is_mentioned(name: str) -> bool:
        return not name.isidentifier() or bool(re.search(rf"(?<!\w){name.casefold()}(?!\w)", mentions))

    return [column for column in columns if is_mentioned(column.name)] or [columns[0]]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    else:
        yield str(value)
