"""A copy of a scope that has few rows, so that its queries need not each search the source for them."""

from __future__ import annotations

from dataclasses import replace

from dq_spark.plan.columns import needed_columns, unread
from dq_spark.plan.measures import batches
from dq_spark.plan.questions import Question
from dq_spark.runner.planning import Plan
from dq_spark.scope.bins import Bin
from dq_spark.scope.rows import ROWS, SLICE, Rows
from dq_spark.sql.fragment import TRUE, named, nested, select, sql

MAX_CELLS = 3_000_000


def may_keep(plan: Plan) -> bool:
    job, scope = plan.reader.job, plan.scope
    narrowed = scope.slicer or scope.filter != TRUE
    if not narrowed or plan.reader.pushdown or job.settings.limit or scope.table.origin.is_cached:
        return False
    if "input_file" in job.config.lower():  # a copy's rows are in no file
        return False
    asked = [measure for question in filter(_reads_copy, plan.questions) for measure in question.measures]
    return bool(job.settings.profile or plan.drift) or len(batches(asked, plan.dialect)) > 1


def keep_if_few(plan: Plan, row_count: int) -> None:
    """Turns the plan to the copy. Its profiles must not have been asked for yet."""
    job, columns, rows = plan.reader.job, plan.scope.table.columns, plan.rows
    names = {question.rule.name for question in filter(_reads_copy, plan.questions)}
    needed = needed_columns(replace(job, all_rules=tuple(rule for rule in job.rules if rule.name in names)), columns)
    if row_count * len(needed) > MAX_CELLS:
        return
    narrow = select([*(column.sql for column in needed), *rows.keys], rows.table)
    copy = nested(plan.reader.spark_engine.keep(narrow, few=True), ROWS)
    outputs = [column.sql if column in needed else named(unread(column), column.sql) for column in columns]
    plan.rows = Rows(select([*outputs, *rows.keys], copy), rows.slices)

    def rows_of(bins: tuple[Bin, ...]) -> Rows:
        if bins == plan.bins:
            return plan.rows
        return Rows(select(outputs, copy, sql("{} = {}", SLICE, plan.bins.index(bins[0]))))

    plan.questions = [replace(q, rows=rows_of(q.bins)) if _reads_copy(q) else q for q in plan.questions]


def _reads_copy(question: Question) -> bool:
    """What statistics answer is not worth copying."""
    return question.rule.level != "table" and question.only_among == TRUE
