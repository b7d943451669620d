"""Moving a plan to a cached copy of its rows, so that only one query searches the source or draws the limit."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import replace

from dq_spark.plan.columns import asks_for_files, needed_columns, unread
from dq_spark.plan.measures import Measure, batches
from dq_spark.plan.planning import Plan
from dq_spark.plan.questions import Question
from dq_spark.scope.rows import ROWS, SLICE, Rows
from dq_spark.sql.fragment import TRUE, Sql, named, nested, select, sql

MAX_CELLS = 3_000_000

Cache = Callable[[Sql, bool], Sql]
"""Given a query, and whether its rows are few, a query for the same rows that computes them once."""


def gains_from_copy(plan: Plan, answered: Container[Measure] = ()) -> bool:
    """Whether it does if its rows turn out to be few."""
    job, scope = plan.job, plan.scope
    if asks_for_files(job):  # a copy's rows are in no file
        return False
    if job.settings.limit:
        return True
    if not (scope.slicer or scope.filter != TRUE) or scope.table.origin.is_cached:
        return False
    asked = [measure for question in _readers(plan, answered) for measure in question.measures]
    queries = len(batches(asked, scope.dialect))
    if plan.has_small_files:
        return queries > 3
    return bool(plan.monitoring.profiles or plan.segments) or queries > 1


def on_copy(plan: Plan, rows: Rows, size: int, cache: Cache, answered: Container[Measure]) -> Plan:
    """The plan as it is if its `size` rows are too many to copy. A limit's sample is always drawn once."""
    job, columns, limit = plan.job, plan.scope.table.columns, plan.job.settings.limit
    readers = _readers(plan, answered)
    names = {question.rule.name for question in readers}
    needed = needed_columns(replace(job, all_rules=tuple(rule for rule in job.rules if rule.name in names)), columns)
    few = min(size, limit.rows * len(plan.bins) if limit else size) * len(needed) <= MAX_CELLS
    if not (few or limit):
        return plan
    copy = nested(cache(select([*(column.sql for column in needed), *rows.keys], rows.table), few), ROWS)
    outputs = [column.sql if column in needed else named(unread(column), column.sql) for column in columns]
    whole = Rows(select([*outputs, *rows.keys], copy), rows.slices)

    def moved(question: Question) -> Question:
        if question.bins == plan.bins:
            return replace(question, rows=whole.where(question.within))
        own_bin = sql("{} = {}", SLICE, plan.bins.index(question.bins[0]))
        return replace(question, rows=Rows(select(outputs, copy, own_bin)).where(question.within))

    monitoring = replace(plan.monitoring, profiles=tuple(each.on(whole) for each in plan.monitoring.profiles))
    return replace(plan.asking({question: moved(question) for question in readers}), monitoring=monitoring)


def _readers(plan: Plan, answered: Container[Measure]) -> list[Question]:
    """The questions that a copy can answer. What statistics answer is not worth copying."""
    levels = ("limit",) if plan.job.settings.limit else ("limit", "slice")
    readers = (q for q in plan.questions if q.rule.level in levels and q.only_among == TRUE and not q.written)
    return [q for q in readers if not all(each in answered for each in q.measures)]
