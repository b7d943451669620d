"""A job with `changes: since_last_run`: which rows its run checks, and how far it has then got.

Each run of new rows is a batch with a number of its own, so that it hides no earlier one.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from dq_spark.engines.failures import explained
from dq_spark.engines.opened import Opened
from dq_spark.engines.spark import SparkEngine
from dq_spark.errors import RuleError, SourceError
from dq_spark.job.model import Job
from dq_spark.monitors.options import Freshness
from dq_spark.monitors.slices import STATE
from dq_spark.plan.strategy import carry_out
from dq_spark.records import Run
from dq_spark.runner.findings import Findings, Measured, MeasuresJob
from dq_spark.runner.open_job import OpenJob
from dq_spark.runner.schedule import Schedule
from dq_spark.sources.change import State, Versioned, digest
from dq_spark.sources.files import Files, find_files
from dq_spark.sources.folder_changes import FolderVersion
from dq_spark.sources.table_changes import TableVersion, has_rows
from dq_spark.sources.table_formats import version_of
from dq_spark.sources.time_travel import NO_HISTORY
from dq_spark.sql.columns import Table
from dq_spark.sql.comparing import in_utc
from dq_spark.sql.fragment import FALSE, STAR, select, sql
from dq_spark.store.history import last_checkpoint, newest_batch
from dq_spark.store.location import Location
from dq_spark.store.reading import with_results


@dataclass(frozen=True)
class Changes:
    """What one run is to check."""

    opened: OpenJob
    """The job as it is measured and judged."""
    job: Job
    """As it was asked for."""
    number: int
    asked_at: str
    """The time that it is run for. A scheduler's retry has the same, by `--as-of`."""
    note: str | None = None
    since: State | None = None
    """None where everything is checked."""
    until: State | None = None
    standing: Run | None = None
    """The last run, if nothing has changed since. Only freshness is then judged again."""
    error: str | None = None

    def measured(self, measure: MeasuresJob) -> Measured:
        (bin,), last = self.opened.bins, self.standing
        if self.error:
            return Measured([Findings(bin, self.error)])
        if last is None:
            return measure(self.opened, carry_out)
        monitors = self.opened.job.monitors
        (now,) = measure(self.opened, carry_out).findings if monitors else (Findings(bin),)
        if now.error:
            return Measured([now])
        judged_again = {monitor.name + STATE for monitor in monitors}
        carried = (each for each in last.metrics if each.metric in ("schema", "filter") or each.metric.endswith(STATE))
        metrics = [each for each in now.metrics if "age_seconds" in each.metric]
        metrics += (each for each in carried if each.metric not in judged_again)
        results = (result for result in last.results if result.type != Freshness.kind)
        return Measured([Findings.again(bin, last, results, metrics)])

    def stamped(self, run: Run) -> Run:
        """The run with its batch and, unless it is an error, with the checkpoint from which the next goes on."""
        checkpoint = {"batch": self.number, "job": job_digest(self.job), "since": self.since, "until": self.until}
        checkpoint |= {"scope": _scope_digest(self.job), "asked_at": self.asked_at}
        if self.standing:
            checkpoint["samples_of"] = (self.standing.checkpoint or {}).get("samples_of", self.standing.run_id)
        return replace(
            run.noted(self.note),
            batch=_batch(self.job, self.number),
            config=self.job.config,
            checkpoint=None if run.status == "error" else checkpoint,
        )


def find_changes(opened: OpenJob, location: Location | None, schedule: Schedule) -> Changes:
    """Raises `StoreError` if the last run cannot be read."""
    last = last_checkpoint(location, opened.job, "batch") if location else None
    number = (last.checkpoint or {})["batch"] + 1 if last else 1
    changes, full = Changes(opened, opened.job, number, in_utc(schedule.asked_at).isoformat()), schedule.full
    try:
        source = _versioned(opened)
        if not (location and last) or full:
            return _everything(changes, source, "as asked" if full else "since no earlier run is stored")
        try:
            return _since(changes, source, location, _failed_try(changes, location, last) or last)
        except (SourceError, RuleError) as error:
            return _everything(changes, source, f"since what changed is not known: {opened.redactor.error(error)}")
    except (SourceError, RuleError) as error:
        return replace(changes, error=opened.redactor.error(error))


def _failed_try(changes: Changes, location: Location, last: Run) -> Run | None:
    """The last try for the same time, if it failed. Its retry goes on from there, whatever has run in between."""
    is_last = (last.checkpoint or {}).get("asked_at") == changes.asked_at
    tried = last if is_last else last_checkpoint(location, changes.job, changes.asked_at)
    return tried if tried and tried.status == "failed" else None


def _everything(changes: Changes, source: Versioned, why: str) -> Changes:
    changes.opened.sources.changed_rows = source.whole()
    return replace(changes, note=f"checked every row, {why}", until=source.state)


def _since(changes: Changes, source: Versioned, location: Location, last: Run) -> Changes:
    job, engine, before = changes.job, changes.opened.sources.spark_engine, last.checkpoint or {}
    if before.get("scope") != _scope_digest(job):  # so the last run may have passed over rows that now count
        return _everything(changes, source, "since the filter, the limit or a variable has changed")
    change = source.since(before["until"])
    if change.rows and (isinstance(source, FolderVersion) or has_rows(engine, change.rows)):
        if last.status != "failed" or before.get("asked_at") != changes.asked_at:
            return _checking(changes, source, change.rows, before["until"], f"checked {change.told}")
        why = "an earlier try for the same time failed"  # rows that came meanwhile must not turn it green
    elif change.only_added:
        # The same rows again replace their earlier run if that is the newest, or else a try that ended in an error.
        is_newest = before["batch"] == changes.number - 1 and newest_batch(location, job) != _batch(job, changes.number)
        changes = replace(changes, number=before["batch"]) if is_newest else changes
        is_same_job = before["job"] == job_digest(job)
        if is_same_job and not _judges_whole_table(job):
            return _standing(changes, source, with_results(location, [last], metrics=True)[0])
        why = "a rule on the whole table may read the clock or another table" if is_same_job else "the job has changed"
    else:  # which may have been the bad rows, or others
        why = "rows were only deleted"
    if before["since"] is None:
        return _everything(changes, source, f"since {why}")
    again = source.since(before["since"])
    if again.rows:
        has_rows(engine, again.rows)
    rows = again.rows or _no_rows(engine, source.whole())
    return _checking(changes, source, rows, before["since"], f"checked {again.told} again, since {why}")


def _checking(changes: Changes, source: Versioned, rows: Table, since: State, note: str) -> Changes:
    job, opened = changes.job, changes.opened
    needs_whole = isinstance(source, TableVersion) or _looks_beyond_changes(job)
    opened.sources.changed_rows = replace(rows, whole=source.whole()) if needs_whole else rows
    opened = replace(opened, job=_of_changes(job, source))
    return replace(changes, opened=opened, note=note, since=since, until=source.state)


def _standing(changes: Changes, source: Versioned, last: Run) -> Changes:
    job, sources, since = changes.job, changes.opened.sources, (last.checkpoint or {})["since"]
    ages = tuple(monitor for monitor in job.monitors if isinstance(monitor, Freshness))
    idle = (job if since is None else _of_changes(job, source)).with_rules(
        (), segment_by=job.settings.segment_by, limit=None
    )
    opened = OpenJob.on(sources.spark_engine, replace(idle, monitors=ages), sources.bins)
    if ages:
        opened.sources.changed_rows = replace(_no_rows(sources.spark_engine, source.whole()), whole=source.whole())
    note = "nothing has changed since the last run, so its verdict stands"
    return replace(changes, opened=opened, note=note, since=since, until=source.state, standing=last)


def _of_changes(job: Job, source: Versioned) -> Job:
    """Changes may well lie outside the filter, or be deletions, so to find no rows is then no failure by default."""
    files_are_empty = isinstance(source, FolderVersion) and not job.settings.filter
    if files_are_empty or "on_empty" in job.settings.model_fields_set:
        return job
    return replace(job, settings=job.settings.model_copy(update={"on_empty": "pass"}))


def _no_rows(engine: SparkEngine, whole: Table) -> Table:
    """A table of its own, so that nothing that is known of the whole, such as its log's counts, is taken for it."""
    opened = engine.opened(whole)
    shown = sql("({})", select([STAR], opened.shown, FALSE))
    empty = engine.register(Opened(opened.frame.where(FALSE.text), shown, whole.origin), whole.columns.table)
    return replace(empty, columns=whole.columns)


def _versioned(opened: OpenJob) -> Versioned:
    sources, engine = opened.sources, opened.sources.spark_engine
    source, label = sources.filled_source(), sources.label
    with explained(SourceError, f"{label} cannot be read: "):
        found = find_files(engine.spark, source) if source.path else None
        if isinstance(found, Files):
            return FolderVersion(engine, found, label, _looks_beyond_changes(opened.job))
        if found:
            engine.tables["whole"] = engine.register(found, label)  # so that it is confirmed unchanged
    table = engine.tables["whole"] if found else sources.source(opened.bins[0])
    if not (version := version_of(engine, table)):
        raise SourceError(f"changes cannot be told for {label}: it is no folder of files, and {NO_HISTORY}")
    return version


def _looks_beyond_changes(job: Job) -> bool:
    """Whether it may read unchanged rows. A folder's old files are opened only then."""
    by_rule = any(rule.reads_table or rule.needs_every_row for rule in job.rules)
    return by_rule or _judges_whole_table(job) or any(isinstance(monitor, Freshness) for monitor in job.monitors)


def _judges_whole_table(job: Job) -> bool:
    """Such a verdict is on how things are now, and not on one load, so it can change while the source does not."""
    by_scope = any(rule.scope == "table" for rule in job.rules)
    return by_scope or "@table" in json.dumps([job.written, job.settings.vars]).lower()


def _scope_digest(job: Job) -> str:
    return digest(*map(json.loads(job.config).get, ("filter", "limit", "vars")))


def _batch(job: Job, number: int) -> str:
    return ", ".join(filter(None, (job.batch, f"changes {number}")))


def job_digest(job: Job) -> str:
    """Tells whether the job was changed since an earlier run."""
    return digest(json.loads(job.config) | {"batch": None})
