"""The quickest way to draw a limit's sample. Every way draws the same rows."""

from __future__ import annotations

from dq_spark.plan.duplicates import Key, proven_unique
from dq_spark.plan.measuring import Measurer
from dq_spark.plan.planning import Plan
from dq_spark.rules.checks import GroupCheck
from dq_spark.scope.rows import Rows
from dq_spark.sql.columns import NUMBERS, TIMES
from dq_spark.sql.fragment import TRUE


def drawn_rows(plan: Plan, measurer: Measurer) -> Rows:
    """The rows that the rules see, once the plan's count is known."""
    scope, whole = plan.scope, plan.scopes.rows(plan.bins, "slice")
    if scope.limit and scope.table.origin.version:  # which reads the same again
        sizes = [measurer.answers[plan.count].count("rows", n) for n in range(whole.slices)]
        if max(sizes) <= scope.limit.rows:
            return whole
        if _all_differ(plan, whole, sum(sizes), measurer):
            return scope.sample_of_distinct(whole, scope.limit, sizes)
    return plan.scopes.rows(plan.bins)


def _all_differ(plan: Plan, rows: Rows, size: int, measurer: Measurer) -> bool:
    """Whether it is quickly proven: by a key that the job tests anyway, or else by the columns that decode fastest."""
    checks = (q.check for q in plan.questions if q.rows == rows)
    keys = [c.keys for c in checks if isinstance(c, GroupCheck) and c.duplicates and c.where == TRUE]
    plain = tuple(column for column in plan.scope.table.columns if column.kind in (*NUMBERS, *TIMES))
    return any(proven_unique([Key(rows, columns, size)], measurer) for columns in (*keys[:1], plain) if columns)
