"""One job, from its bins to its runs."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache

from dq_spark.engines.spark import SparkEngine
from dq_spark.errors import StoreError
from dq_spark.plan.strategy import Strategy, carry_out
from dq_spark.records import Run
from dq_spark.runner.changes import Changes, find_changes
from dq_spark.runner.explaining import with_causes
from dq_spark.runner.findings import Measured, measure_job
from dq_spark.runner.judging import judge_runs
from dq_spark.runner.open_job import OpenJob
from dq_spark.runner.preparing import Task
from dq_spark.runner.progress import Progress, Silent
from dq_spark.runner.reusing import Reuse
from dq_spark.runner.rule_results import Failing
from dq_spark.runner.schedule import Schedule, caught_up, is_complete
from dq_spark.runner.skipping import Skipping
from dq_spark.session.starting import in_thread
from dq_spark.sources.job_sources import source_label
from dq_spark.store.history import History, earlier_runs, read_history
from dq_spark.store.location import Location
from dq_spark.verdict.incidents import got_worse


@dataclass(frozen=True)
class JobRun:
    opened: OpenJob
    schedule: Schedule
    history: History
    runs: tuple[Run, ...]
    failing: Sequence[Failing]

    @property
    def unchanged(self) -> frozenset[str]:
        return _unchanged(self.runs, self.history)


def _unchanged(runs: Sequence[Run], history: History) -> frozenset[str]:
    """The ids of the rechecked runs that got no worse. One that was caught up has nothing to compare with."""
    before = {run.slice_start: run for run in history.standing if is_complete(run)}
    rechecked = (run for run in runs if run.slice_start in before)
    return frozenset(run.run_id for run in rechecked if not got_worse(run, before[run.slice_start]))


def run_job(
    task: Task, engine: SparkEngine, location: Location | None = None, progress: Progress | None = None
) -> JobRun:
    """`location` holds the job's history. Nothing is stored, and the engine must stay open for the samples."""
    job, schedule, started = task.job, task.schedule, datetime.now(timezone.utc)
    source = source_label(job.settings.source if task.df is None else None)
    stored = cache(
        lambda: earlier_runs(location, job, source, task.schedule.bins, schedule.catches_up) if location else []
    )
    if schedule.catches_up:
        schedule = caught_up(schedule, stored())
    opened = OpenJob.on(engine, job, schedule.bins, task.df, task.frames)
    shortcut = None if task.df is not None else _shortcut(opened, schedule, location)
    opened = shortcut.opened if isinstance(shortcut, Changes) else opened

    def measure(some: OpenJob, strategy: Strategy) -> Measured:
        return measure_job(some, schedule, progress or Silent(), strategy)

    def recall(at: Location) -> History:
        try:
            return read_history(at, job, stored(), schedule.bins, len(schedule.revisited))
        except StoreError as error:  # the rules' verdicts do not depend on it
            return History(error=opened.redactor.error(error))

    with ThreadPoolExecutor(1) as background:
        recalled = background.submit(in_thread(engine.spark, recall), location) if location else None
        measured = shortcut.measured(measure) if shortcut else measure(opened, carry_out)
        history = recalled.result() if recalled else History()
    findings = measured.findings
    if task.df is not None:  # a frame that holds only the newest rows says nothing of the bins that were caught up
        findings = [each for each in findings if each.row_count or each.bin in task.schedule.bins]
    runs = judge_runs(opened, schedule, findings, history, started)
    runs = with_causes(opened, runs, measured.failing, _unchanged(runs, history))
    runs = list(map(shortcut.stamped, runs)) if shortcut else runs
    return JobRun(opened, schedule, history, tuple(runs), measured.failing)


def _shortcut(opened: OpenJob, schedule: Schedule, location: Location | None) -> Changes | Reuse | Skipping | None:
    """How the job goes on from what its earlier runs have checked, if it can."""
    job, source = opened.job, opened.job.settings.source
    if source and source.changes:
        return find_changes(opened, location, schedule)
    if not (location and schedule.reuses and source and source.may_travel):
        return None
    if job.is_snapshot:
        return Reuse(opened, location, schedule.full)
    shares_one_table = job.time_slice.column and not job.rows_vary and len(schedule.bins) > 1
    return Skipping(opened, location, schedule.full) if shares_one_table else None
