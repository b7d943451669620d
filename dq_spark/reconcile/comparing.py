"""Running a comparison: find the rows that may differ, bring them to Spark, and match them there."""

from __future__ import annotations

from collections.abc import Sequence

from dq_spark.engines.jdbc import JdbcEngine
from dq_spark.engines.spark import SparkEngine
from dq_spark.plan.scopes import context_of
from dq_spark.reconcile.comparison import Comparison, place
from dq_spark.reconcile.joining import DIFFERS, Join
from dq_spark.reconcile.narrowing import Narrowed
from dq_spark.reconcile.pairs import BOTH, HERE, THERE, Which
from dq_spark.reconcile.question import Reconciled
from dq_spark.rules.checks import RowCheck
from dq_spark.rules.rule import Rule
from dq_spark.scope.bins import Bin
from dq_spark.scope.rows import SLICE, Rows
from dq_spark.sources.job_sources import JobSources
from dq_spark.sources.pullup import streamed
from dq_spark.sql.columns import Columns, Kind, Table, Value
from dq_spark.sql.fragment import FALSE, TRUE, Sql, sql


def compare(
    sources: JobSources,
    rule: Rule,
    bins: Sequence[Bin],
    comparison: Comparison,
    narrowed: Narrowed,
    hidden: frozenset[str],
) -> Reconciled:
    """Match the rows that are left. `hidden` names the columns and totals that are masked."""
    spark, join = sources.spark_engine, Join(comparison)
    fetched = [_on_spark(spark, comparison, which, narrowed.where[which]) for which in BOTH]
    matched = join.matched(fetched)
    if narrowed.where != (FALSE, FALSE):
        matched = spark.copy(matched, narrowed.few)
    joined = join.laid_out(matched)
    # Keys that match are the same on both sides, so they are read from the one on Spark.
    has_all = not (comparison.carried or comparison.only_ours or comparison.sides[THERE].in_database)
    which = THERE if comparison.sides[HERE].in_database and has_all else HERE
    query = joined
    if not comparison.of_totals:
        whole = fetched[which] if narrowed.where[which] == TRUE else _on_spark(spark, comparison, which, TRUE)
        query = join.per_key(matched, which, whole)
    table = Table(sql("({})", query), Columns(comparison.sides[HERE].context.columns.table, join.columns))
    keys = tuple(join.columns[: len(comparison.keys)])
    order = tuple(key.sql for key in keys if key.kind is not Kind.OTHER)
    return Reconciled(
        rule,
        RowCheck(DIFFERS, keys, shows=join.sampled, order=order),
        context_of(sources.job, sources, spark.dialect, table, bins[0]),
        tuple(bins),
        Rows(query, comparison.sides[HERE].rows.slices),
        masked=bool(hidden),
        moves_rows=comparison.sides[which].in_database and not comparison.of_totals,
        join=join,
        every_key=query,
        joined=Rows(joined, comparison.sides[HERE].rows.slices),
        our_rows=narrowed.our_rows,
        hidden=hidden,
    )


def _on_spark(spark: SparkEngine, comparison: Comparison, which: Which, where: Sql) -> Sql:
    """A relation on Spark for some of a side's rows. None is read until it is queried."""
    side, query = comparison.sides[which], comparison.query(which, where)
    if not isinstance(side.engine, JdbcEngine):
        return sql("({})", query)
    sent = [value.at(place(index)) for index, value in enumerate(comparison.sent(which))]
    columns = Columns("the rows", [Value(SLICE, Kind.INTEGER, "int", SLICE.text), *sent])
    names = [column.sql.text for column in columns]
    return streamed(spark, side.engine, query, columns, side.options if where == TRUE else {}, names).relation
