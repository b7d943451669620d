"""One query for a scope whose files are small, where each further query would cost more than reading them.

It counts the bins and the rows in no slice, takes the rules' aggregates, and proves that keys are unique. Whatever it
leaves unanswered, or all if it fails, is then asked as usual.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, runtime_checkable

from dq_spark.errors import RuleError
from dq_spark.plan.answers import Answer, Slice
from dq_spark.plan.columns import asks_for_files
from dq_spark.plan.duplicates import equal_hashes_in_scan
from dq_spark.plan.measures import Measure, Scan, batches
from dq_spark.plan.measuring import Measurer, RunsQueries
from dq_spark.plan.planning import Plan
from dq_spark.plan.value_counts import MAX_VALUES
from dq_spark.scope.rows import EVERY_COLUMN, ROWS, SLICE, Rows
from dq_spark.sql.columns import Table
from dq_spark.sql.fragment import STAR, TRUE, Sql, all_of, any_of, named, select, sql

MAX_ROWS = 1_000_000
"""Small files can hold many rows. A task takes no more, so that it can keep every key's hash."""
MAX_FILES_IN_TURN = 32
"""One task reads a single bin's files, which spares a shuffle."""
_UNSLICED = -2


@runtime_checkable
class KnowsSizes(RunsQueries, Protocol):
    def may_read_little(self, table: Table, narrowed: bool) -> bool:
        """Whether it is worth planning a query on the table, or on a `narrowed` part of it, to find out."""

    def reads_little(self, query: Sql, max_files: int | None) -> bool: ...


def ask_at_once(plan: Plan, measurer: Measurer) -> Plan:
    """Take what measures one query can, and return the plan whose questions they answer."""
    engine, scope = measurer.engine, plan.scope
    if isinstance(engine, KnowsSizes) and _suits(plan) and plan.count not in measurer.answers:
        with suppress(RuleError):
            if engine.may_read_little(scope.table, narrowed=bool(scope.slicer) or scope.filter != TRUE):
                return _asked(plan, measurer, engine)
    return plan


def _asked(plan: Plan, measurer: Measurer, engine: KnowsSizes) -> Plan:
    # Skipping by statistics takes a query of its own.
    direct = plan.asking({q: replace(q, only_among=TRUE) for q in plan.questions if q.only_among != TRUE})
    of_bins, of_unsliced = plan.count.shape, plan.unsliced.measure.shape if plan.unsliced else None
    screens = {q: screen for q in direct.questions if (screen := equal_hashes_in_scan(q)) and screen.shape == of_bins}
    counted = {key: replace(key, none_fail=True) for key in screens}
    wanted = [*direct.of_scope, *screens.values(), *direct.asking(counted).measures]
    rows, in_one_task = _rows(plan), len(plan.bins) == 1
    shared = {
        each: replace(each, shape=Scan(rows), on_no_rows=False)
        for each in wanted
        if each.shape in (of_bins, of_unsliced) and each not in measurer.answers
    }
    batch = batches(shared.values(), engine.dialect)[0]
    query = Scan(rows).query(batch)
    if not engine.reads_little(query, MAX_FILES_IN_TURN if in_one_task else None):
        return plan
    found = dict(zip(batch, Scan(rows).answers(batch, engine.fetch(query)), strict=True))
    if (size := found[shared[plan.count]].total("rows")) >= MAX_ROWS:
        return plan
    direct = replace(direct, has_small_files=True)
    if in_one_task and size <= MAX_VALUES:
        direct = replace(direct, monitoring=direct.monitoring.reading(_in_one_task))
    measurer.answers |= _shared_out(plan, {each: found[asked] for each, asked in shared.items() if asked in found})
    answers = measurer.answers
    return direct.asking({q: counted[q] for q, s in screens.items() if s in answers and not answers[s].total("equal")})


def _suits(plan: Plan) -> bool:
    """Whether each row is in one bin at most, and the rules see the rows that are counted."""
    job = plan.job
    return not (job.settings.limit or asks_for_files(job)) and (len(plan.bins) == 1 or job.time_slice.operator == "=")


def _rows(plan: Plan) -> Rows:
    """The bins' rows, and those in no slice as one more slice."""
    scope, bins = plan.scope, plan.bins
    rows = plan.scopes.rows(bins, "slice")
    if plan.unsliced:
        slicer = plan.unsliced.slicer
        index = slicer.index(bins) if len(bins) > 1 else 0
        slice = named(sql("CASE WHEN {} THEN {} ELSE {} END", slicer.unsliced, _UNSLICED, index), SLICE)
        where = all_of(any_of(slicer.within(bins), slicer.unsliced), scope.filter)
        rows = Rows(select([EVERY_COLUMN, slice], sql("{} {}", scope.table.relation, ROWS), where), len(bins) + 1)
    # LIMIT would send all rows to one task. The id's lower 33 bits number the rows of each.
    among_first = sql("(MONOTONICALLY_INCREASING_ID() & {}) < {}", 2**33 - 1, MAX_ROWS)
    return (_in_one_task(rows) if len(bins) == 1 else rows).where(among_first)


def _in_one_task(rows: Rows) -> Rows:
    return replace(rows, query=select([sql("/*+ COALESCE(1) */ {}", STAR)], rows.table))


def _shared_out(plan: Plan, found: Mapping[Measure, Answer]) -> dict[Measure, Answer]:
    """Each measure's answer, with only its own slices. What must be judged on no rows is left out if a bin has none."""
    of_bins: dict[Slice, Sequence[Sequence[object]]] = dict(found[plan.count].rows)
    unsliced = of_bins.pop(Slice(_UNSLICED), None)
    of_unsliced = {Slice(0): unsliced} if unsliced else {}
    return {
        measure: replace(answer, rows=of_bins if measure.shape == plan.count.shape else of_unsliced)
        for measure, answer in found.items()
        if not (measure.on_no_rows and len(of_bins) < len(plan.bins))
    }
