"""What earlier runs of a job mean for a new one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dq_spark.job.model import Job
from dq_spark.monitors.judge import SliceMetrics, history_bins
from dq_spark.records import DATAFRAME, Event, Metric, Result, Run
from dq_spark.scope.bins import Bin
from dq_spark.sql.fragment import FALSE, Sql, all_of, any_of, sql
from dq_spark.store.location import Location
from dq_spark.store.reading import rows_of, stored_events, stored_runs, with_results
from dq_spark.store.rows import record_of
from dq_spark.store.tables import Row
from dq_spark.store.views import BEGUN
from dq_spark.verdict.retries import seen_by_retry

_BRIEF = Sql(
    "run_id, job, run_date, bin, slice_start, slice_end, status, started_at, finished_at, source, partial, row_count, "
    "batch, revisited_for, scheduled"
)
_SINCE_SCHEDULED = """slice_start >= COALESCE(
  MAX(CASE WHEN COALESCE(scheduled, TRUE) AND NOT partial AND row_count IS NOT NULL AND slice_start < {0}
    AND revisited_for IS DISTINCT FROM {0} THEN slice_end END) OVER (PARTITION BY job),
  MIN(CASE WHEN scheduled THEN slice_start END) OVER (PARTITION BY job))"""
"""Whether a run's slice lies after the last complete scheduled run. `runner/schedule.py` catches up from there."""
_CARRIED = Sql("(metric = 'schema' OR metric LIKE '%:state')")
"""The metrics that pass from each slice to the next, however old or partial it is."""


@dataclass(frozen=True)
class History:
    last_source: str | None = None
    previous: tuple[Run, ...] = ()
    """The latest run of each batch of the newest slice that was read before the first bin, with its results."""
    standing: tuple[Run, ...] = ()
    """For each bin that is revisited, its latest run from before the first try for the same bin as now."""
    measured: tuple[SliceMetrics, ...] = ()
    events: tuple[Event, ...] = ()
    """Decisions and alerts, oldest first."""
    error: str | None = None
    """Why none of it could be read."""


def earlier_runs(location: Location, job: Job, source: str, bins: Sequence[Bin], catching_up: bool) -> list[Run]:
    """The runs that bear on these bins, without their results, in the order made.

    Those are all of the bins that may be caught up, and as many before them as the monitors learn from.
    """
    last = location.literal(bins[-1].start)
    where = all_of(
        _of_job(location, job, source), sql("bin = {} AND slice_start <= {}", location.literal(bins[0].size), last)
    )
    pending = any_of(sql("revisited_for = {}", last), sql(_SINCE_SCHEDULED, last) if catching_up else FALSE)
    query = sql(
        "SELECT {0} FROM (SELECT *, DENSE_RANK() OVER (PARTITION BY partial, row_count IS NULL, pending "
        "ORDER BY slice_start DESC) AS n FROM (SELECT {0}, COALESCE({1}, FALSE) AS pending "
        "FROM runs WHERE {2} AND NOT subset) marked) ranked WHERE n <= {3} OR pending ORDER BY finished_at, run_id",
        _BRIEF,
        pending,
        where,
        len(bins) + history_bins(job.monitors, bins[0].size) + 1,
    )
    return [record_of(Run, row) for row in rows_of(location, query)]


def _of_variant(location: Location, job: Job) -> Sql:
    return all_of(location.among("job", [job.name]), location.among("variant", [job.variant]))


def _of_job(location: Location, job: Job, source: str) -> Sql:
    """Runs of format 1 have no variant, so their source tells whether they looked at the same thing."""
    if job.variant or source == DATAFRAME:
        same_source = location.among("source", [source])
    else:
        same_source = sql("source IS DISTINCT FROM {}", location.literal(DATAFRAME))
    same_variant = all_of(Sql("format_version IS NOT NULL"), location.among("variant", [job.variant]))
    return all_of(
        location.among("job", [job.name]), any_of(same_variant, all_of(Sql("format_version IS NULL"), same_source))
    )


def read_history(location: Location, job: Job, runs: Sequence[Run], bins: Sequence[Bin], revisited: int) -> History:
    """`runs` are the `earlier_runs`, and the first `revisited` bins are rechecked or caught up."""
    read = [run for run in runs if run.row_count is not None]
    newest = max((run.slice_start for run in read if run.slice_start < bins[0].start), default=None)
    previous = {run.batch: run for run in read if run.slice_start == newest}
    again = {bin.start for bin in bins[:revisited]}
    standing = {
        run.slice_start: run
        for run in seen_by_retry(runs, bins[-1].start)
        if run.slice_start in again and run.batch == job.batch and run.revisited_for != bins[-1].start
    }
    whole = {run.run_id: run for run in with_results(location, [*previous.values(), *standing.values()])}
    return History(
        runs[-1].source if runs else None,
        tuple(whole[run.run_id] for run in previous.values()),
        tuple(whole[run.run_id] for run in standing.values()),
        _measured(location, job, read, bins[0]) if job.monitors and read else (),
        job_events(location, job),
    )


def job_events(location: Location, job: Job) -> tuple[Event, ...]:
    """Its decisions and alerts, oldest first."""
    return tuple(stored_events(location, all_of(_of_variant(location, job), Sql("kind <> 'started'"))))


def _measured(location: Location, job: Job, runs: Sequence[Run], first: Bin) -> tuple[SliceMetrics, ...]:
    """The latest value of each metric of the slices in reach, and what the newest slice before them passes on."""
    lookback = history_bins(job.monitors, first.size)
    since = first.earlier(min(lookback, first.start.year - 2) if first.size == "year" else lookback).start
    before = max((run.slice_start for run in runs if run.slice_start < since), default=since)
    of_job = location.among("job", [job.name])
    query = sql(
        "SELECT * FROM (SELECT m.slice_start, m.slice_end, r.partial, m.`column`, m.metric, m.value, m.detail, "
        "ROW_NUMBER() OVER (PARTITION BY m.slice_start, m.slice_end, m.`column`, m.metric "
        "ORDER BY r.finished_at DESC) AS n FROM (SELECT * FROM metrics WHERE {job} AND slice_start >= {before} "
        "AND metric NOT IN ('histogram', 'q1', 'median', 'q3')) m "
        "JOIN (SELECT run_id, partial, finished_at FROM runs WHERE {job} AND {runs}) r ON m.run_id = r.run_id "
        "WHERE (NOT r.partial AND m.slice_start >= {since}) OR {carried}) ranked WHERE n = 1",
        job=of_job,
        runs=location.among("run_id", (run.run_id for run in runs if run.slice_start >= before)),
        before=location.literal(before),
        since=location.literal(since),
        carried=_CARRIED,
    )
    slices: dict[tuple[datetime, datetime], list[Row]] = {}
    for row in rows_of(location, query):
        slices.setdefault((row["slice_start"], row["slice_end"]), []).append(row)
    return tuple(
        SliceMetrics(start, end, all(row["partial"] for row in rows), tuple(record_of(Metric, row) for row in rows))
        for (start, end), rows in slices.items()
    )


def last_checkpoint(location: Location, job: Job, text: str) -> Run | None:
    """The job's last run whose checkpoint has this text as a key or a value, without its results."""
    where = all_of(_own(location, job), sql("checkpoint LIKE {}", location.literal(f'%"{text}"%')))
    rows = rows_of(location, sql("SELECT * FROM runs WHERE {} ORDER BY finished_at DESC, run_id DESC LIMIT 1", where))
    return record_of(Run, rows[0]) if rows else None


def latest_of_bins(location: Location, job: Job, bins: Sequence[Bin]) -> dict[datetime, Run]:
    """By start, the run that stands for each of these bins that has one, without its results."""
    ends = (location.literal(bin.start) for bin in (bins[0], bins[-1]))
    same = (location.among("batch", [job.batch]), location.among("bin", [bins[0].size]))
    where = all_of(_own(location, job), *same, sql("slice_start BETWEEN {} AND {}", *ends))
    runs = (record_of(Run, row) for row in rows_of(location, sql("SELECT * FROM latest_runs WHERE {}", where)))
    return {run.slice_start: run for run in runs}


def newest_batch(location: Location, job: Job) -> str | None:
    """That of the job's last run, which may be an error."""
    query = sql("SELECT batch FROM runs WHERE {} ORDER BY finished_at DESC, run_id DESC LIMIT 1", _own(location, job))
    return next((row["batch"] for row in rows_of(location, query)), None)


def _own(location: Location, job: Job) -> Sql:
    return all_of(_of_variant(location, job), Sql("NOT subset"))


def newest_results(location: Location, job: Job, until: datetime | None = None) -> list[Run]:
    """The latest runs of the job's two newest slices that were read, oldest first. The newest may be partial."""
    reach = sql("slice_start <= {}", location.literal(until)) if until else BEGUN
    where = all_of(
        _of_variant(location, job), location.among("bin", [job.time_slice.bin]), reach, Sql("row_count IS NOT NULL")
    )
    ranked = sql("SELECT *, DENSE_RANK() OVER (ORDER BY slice_start DESC) AS n FROM latest_runs WHERE {}", where)
    return stored_runs(location, sql("SELECT * FROM ({}) ranked WHERE n <= 2", ranked))


def incident_slices(location: Location, job: Job, results: Sequence[Result]) -> list[datetime]:
    """The starts of the slices that are in the same incidents as these results."""
    same = (
        sql("{} AND since = {}", location.among("rule", [r.rule]), location.literal(r.since))
        for r in results
        if r.since
    )
    query = sql(
        "SELECT DISTINCT slice_start FROM latest_results WHERE {}", all_of(_of_variant(location, job), any_of(*same))
    )
    return [row["slice_start"] for row in rows_of(location, query)]
