"""A quick proof that a key has no duplicates, which spares grouping by it.

Hashes are collected into buckets and compared there. Equal hashes prove nothing, so then the key is grouped after all.
"""

from __future__ import annotations

from dq_spark.plan.measures import Alone, Measure
from dq_spark.plan.questions import Question
from dq_spark.rules.checks import GroupCheck
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.fragment import TRUE, Sql, all_of, named, select, sql

WORTHWHILE_ROWS = 300_000
IN_MEMORY_ROWS = 8_000_000
"""Up to here one task can hold every hash, as it must when all keys are equal."""
BUCKET_ROWS = 30_000
"""Beyond that. A task holds 128 buckets in memory, and sorts the others on disk."""
SAMPLE_ONE_IN = 20_000
"""A key with enough rows to swell a bucket is sure to be drawn twice."""


def can_screen(question: Question) -> bool:
    check = question.check
    return isinstance(check, GroupCheck) and check.duplicates and question.context.dialect.buckets_hashes


def is_worth_screening(total_rows: int) -> bool:
    return total_rows >= WORTHWHILE_ROWS


def screens(question: Question, total_rows: int) -> list[Measure]:
    """Measures to take in turn. If the one value of each is 0, the key has no duplicates."""
    check, dialect, rows = question.check, question.context.dialect, question.rows
    assert isinstance(check, GroupCheck)
    hash = dialect.key_hash([*(Value(key, Kind.INTEGER) for key in rows.keys), *check.keys])
    if not is_worth_screening(total_rows) or hash is None:
        return []

    def equal_hashes(where: Sql, count: int) -> Measure:
        hashes = select([named(hash, Sql("h"))], rows.table, all_of(check.where, where))
        buckets = 64 if count <= IN_MEMORY_ROWS else count // BUCKET_ROWS
        lists = sql("SELECT COLLECT_LIST(h) AS list FROM ({}) GROUP BY PMOD(h, {})", hashes, buckets)
        return Measure(Alone(sql("SELECT 0, COUNT_IF(SIZE(list) > SIZE(ARRAY_DISTINCT(list))) FROM ({})", lists)))

    sample = equal_hashes(sql("RAND(1) * {} < 1", SAMPLE_ONE_IN), total_rows // SAMPLE_ONE_IN)
    return [sample] * (total_rows > IN_MEMORY_ROWS) + [equal_hashes(TRUE, total_rows)]
