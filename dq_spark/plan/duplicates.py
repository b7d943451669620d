"""A quick proof that a key has no duplicates, which spares grouping by it.

Unless a bitmap proves it, hashes are collected into buckets and compared there. Equal hashes prove nothing, so then
the key is grouped after all.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from dq_spark.plan.bitmaps import Bitmap
from dq_spark.plan.measures import Alone, Measure, scanned
from dq_spark.plan.measuring import Measurer
from dq_spark.plan.planning import Plan
from dq_spark.plan.questions import Question
from dq_spark.rules.checks import GroupCheck
from dq_spark.scope.rows import Rows
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import TRUE, Sql, all_of, named, select, sql, when

WORTHWHILE_ROWS = 300_000
BITMAP_ROWS = 1_000_000
"""From here a look at the first rows pays."""
IN_MEMORY_ROWS = 8_000_000
"""Up to here one task can hold every hash, as it must when all keys are equal."""
BUCKET_ROWS = 30_000
"""Beyond that. A task holds 128 buckets in memory, and sorts the others on disk."""
SAMPLE_ONE_IN = 20_000
"""A key with enough rows to swell a bucket is sure to be drawn twice."""


@dataclass(frozen=True)
class Key:
    """Columns whose values may differ from row to row, in each slice."""

    rows: Rows
    columns: tuple[Value, ...]
    size: int
    """Roughly how many rows are counted."""
    counted: Sql = TRUE


def measure_screening_keys(plan: Plan, measurer: Measurer, size: int | None) -> Plan:
    """Measure a plan, and return it with the keys that were proven unique only counted.

    The keys wait for their sizes, unless the scope's `size` is known to be small.
    """
    may_be_large = size is None or size >= WORTHWHILE_ROWS
    unanswered = (q for q in plan.questions if q.measures[0] not in measurer.answers)
    keys = [q for q in unanswered if _can_screen(q) and (may_be_large or q.rule.level == "table")]
    counted = {key: replace(key, none_fail=True) for key in keys}
    measurer.measure(plan.asking(counted).measures)
    measurer.require(plan.of_scope)
    asked = {
        question: Key(question.rows, check.keys, answer.total("checked"), check.where)
        for question in keys
        if isinstance(check := question.check, GroupCheck)
        and (answer := measurer.answers.get(counted[question].measures[0]))
    }
    proven = proven_unique(asked.values(), measurer)
    plan = plan.asking({question: counted[question] for question, key in asked.items() if key in proven})
    measurer.measure(plan.measures)
    return plan


def proven_unique(keys: Collection[Key], measurer: Measurer) -> set[Key]:
    """Those that are quickly proven to have no duplicates. The others may have none either."""
    dialect = measurer.engine.dialect
    if not dialect.buckets_hashes:
        return set()
    proven = _proven_by_bitmaps([key for key in keys if key.size >= BITMAP_ROWS], measurer)
    steps = {key: screens for key in keys if key not in proven and (screens := _screens(dialect, key))}
    for step in range(max(map(len, steps.values()), default=0)):
        taken = {key: screens[step] for key, screens in steps.items() if step < len(screens)}
        for key in taken.keys() - _passing(taken, measurer):
            del steps[key]
    return proven | steps.keys()


def _proven_by_bitmaps(keys: Sequence[Key], measurer: Measurer) -> set[Key]:
    every = ((key, Bitmap(measurer.engine.dialect, key.rows.where(key.counted), key.columns)) for key in keys)
    bitmaps = {key: bitmap for key, bitmap in every if bitmap.applies}
    measurer.measure(bitmap.first_rows for bitmap in bitmaps.values())
    first_rows = ((key, bitmap, measurer.answers.get(bitmap.first_rows)) for key, bitmap in bitmaps.items())
    return _passing(
        {key: screen for key, bitmap, rows in first_rows if rows and (screen := bitmap.screen(rows))}, measurer
    )


def _passing(screens: Mapping[Key, Measure], measurer: Measurer) -> set[Key]:
    measurer.measure(screens.values())
    return {key for key, each in screens.items() if (found := measurer.answers.get(each)) and not found.count("equal")}


def _can_screen(question: Question) -> bool:
    check = question.check
    return isinstance(check, GroupCheck) and check.duplicates and question.context.dialect.buckets_hashes


def equal_hashes_in_scan(question: Question) -> Measure | None:
    """For a key among rows so few that one task holds their hashes: how many are `equal` to an earlier one."""
    check, dialect = question.check, question.context.dialect
    if not (isinstance(check, GroupCheck) and _can_screen(question) and (hash := dialect.key_hash(check.keys))):
        return None
    equal = sql("{} - SIZE(COLLECT_SET({}))", dialect.count_if(check.where), when(check.where, hash))
    return scanned(question.rows, {"equal": equal})


def _screens(dialect: Dialect, key: Key) -> list[Measure]:
    """Measures to take in turn. If there are some, and none finds `equal` hashes, the key has no duplicates."""
    rows, total_rows = key.rows, key.size
    hash = dialect.key_hash([*(Value(slice, Kind.INTEGER) for slice in rows.keys), *key.columns])
    if total_rows < WORTHWHILE_ROWS or hash is None:
        return []

    def equal_hashes(where: Sql, count: int) -> Measure:
        hashes = select([named(hash, Sql("h"))], rows.table, all_of(key.counted, where))
        buckets = 64 if count <= IN_MEMORY_ROWS else count // BUCKET_ROWS
        lists = sql("SELECT COLLECT_LIST(h) AS list FROM ({}) GROUP BY PMOD(h, {})", hashes, buckets)
        equal = sql("SELECT 0, COUNT_IF(SIZE(list) > SIZE(ARRAY_DISTINCT(list))) FROM ({})", lists)
        return Measure(Alone(equal), ("equal",))

    sample = equal_hashes(sql("RAND(1) * {} < 1", SAMPLE_ONE_IN), total_rows // SAMPLE_ONE_IN)
    return [sample] * (total_rows > IN_MEMORY_ROWS) + [equal_hashes(TRUE, total_rows)]
