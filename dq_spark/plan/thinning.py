"""Dropping most rows by chance, where a known number of them is more than enough."""

from __future__ import annotations

from collections.abc import Mapping

from dq_spark.scope.rows import Rows
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import TRUE, Sql, listed, sql


def thinned(dialect: Dialect, rows: Rows, counts: Mapping[int, int], enough: int) -> Sql:
    """A condition that leaves, of each slice's `counts`, about `enough` to four times as many."""
    by_step: dict[int, list[Sql]] = {}
    for slice, count in counts.items():
        if step := max(0, (count // enough).bit_length() - 1) // 2:
            by_step.setdefault(step, []).append(Sql(str(slice)))
    arms = [sql("WHEN {} THEN {}", dialect.among(rows.slice, some), 4**step) for step, some in by_step.items()]
    return sql("{} * CASE {} ELSE 0 END < 1", dialect.random, listed(arms, " ")) if arms and dialect.random else TRUE
