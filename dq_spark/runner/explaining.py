"""Causes for what failed in the run date's slice, and for incidents that opened in the slices before it."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from dq_spark.causes.candidates import Survey, survey
from dq_spark.causes.facets import Cause
from dq_spark.causes.failing_rows import MOST_IN_SCAN, Failure, causes_of_failures, scans
from dq_spark.causes.volume import causes_of_change
from dq_spark.errors import DqError, RowError, RuleError, unexpected
from dq_spark.monitors.options import Volume
from dq_spark.plan.columns import needed_columns
from dq_spark.plan.planning import ask
from dq_spark.plan.questions import Question
from dq_spark.reconcile.question import Reconciled
from dq_spark.records import DATAFRAME, NO_CAUSES, Result, Run
from dq_spark.rules.checks import Tally
from dq_spark.runner.open_job import OpenJob
from dq_spark.runner.rule_results import Failing
from dq_spark.scope.bins import Bin

MOST_REVISITED = 3
"""How many revisited slices are explained, since each takes queries of its own."""


def with_causes(
    opened: OpenJob, runs: Sequence[Run], failing: Sequence[Failing], unchanged: Container[str]
) -> list[Run]:
    """The runs, with causes on the failed results of the last, and of revisited ones where an incident opens.

    Rechecked runs that are `unchanged` send no alert, so they get none. Nothing that goes wrong here changes a verdict.
    """
    job, bins = opened.job, {bin.start: bin for bin in opened.bins}
    if not (job.settings.explain and runs):
        return list(runs)
    opening = [
        (run.run_id, found)
        for before, run in zip([None, *runs], runs, strict=False)
        if run.revisited_for and run.run_id not in unchanged and (found := _opening(run, before))
    ]
    wanted, last = dict(opening[-MOST_REVISITED:]), runs[-1]
    if last.slice_start == opened.bins[-1].start:
        wanted[last.run_id] = [r for r in last.results if r.status == "failed" or (job.explaining and r.failed_rows)]
    return [
        _explained(opened, bins[run.slice_start], run, wanted[run.run_id], failing) if run.run_id in wanted else run
        for run in runs
    ]


def _opening(run: Run, before: Run | None) -> list[Result]:
    """The results whose incidents open in this run. `since` is only a date, which many hours share."""
    known = {result.rule for result in before.results if result.status == "failed"} if before else set()
    failed = (result for result in run.results if result.status == "failed" and not result.muted_until)
    return [result for result in failed if result.since == run.run_date and result.rule not in known]


def _explained(opened: OpenJob, bin: Bin, run: Run, wanted: Sequence[Result], failing: Sequence[Failing]) -> Run:
    explainer = _Explainer(opened, bin, run.row_count or 0)
    explainer.explain_rules(sorted(wanted, key=lambda r: (r.status != "failed", r.severity != "error")), failing)
    for monitor in (each for each in opened.job.monitors if isinstance(each, Volume)):
        for result in (each for each in wanted if (each.rule, each.type) == (monitor.name, monitor.kind)):
            explainer.explain_volume(monitor, result)
    return replace(run, results=tuple(explainer.explained.get(r.rule, r) for r in run.results))


class _Explainer:
    def __init__(self, opened: OpenJob, bin: Bin, size: int) -> None:
        self._opened, self._bin, self._size = opened, bin, size
        self._surveyed: Survey | None = None
        self.explained: dict[str, Result] = {}

    def explain_rules(self, results: Sequence[Result], failing: Sequence[Failing]) -> None:
        open_cases: dict[Failure, Result] = {}
        for result in results:
            with self._attempt([result]):
                failure = self._failure(result, failing)
                if failure and failure.can_be_traced and failure.may_have_cause:
                    open_cases[failure] = result
                elif failure and failure.can_be_traced:
                    self._found(self._opened, result, [])
        # `explain` takes the time for all of them.
        for scan in scans(list(open_cases)[: None if self._opened.job.explaining else MOST_IN_SCAN]):
            with self._attempt([open_cases[failure] for failure in scan]):
                question = scan[0].question
                surveyed = self._survey_keys(scan[0]) if isinstance(question, Reconciled) else self._survey()
                found = causes_of_failures(self._opened.engine_of(question), scan, surveyed)
                for failure, causes in zip(scan, found, strict=True):
                    self._found(self._opened, open_cases[failure], causes, question)

    def explain_volume(self, monitor: Volume, result: Result) -> None:
        opened, job, bin = self._opened, self._opened.job, self._bin
        starts = (result.details or {}).get("comparable")
        # Otherwise an earlier slice's rows cannot be told from today's.
        if not starts or job.batch or not (job.time_slice.column or job.rows_vary):
            return
        with self._attempt([result]):
            if self._is_pulled_up:  # only this slice was fetched, and counting the others there is less work
                pushed = replace(job, settings=job.settings.model_copy(update={"mode": "pushdown"}))
                opened = OpenJob.on(opened.sources.spark_engine, pushed, [bin])
            comparable = [Bin.holding(datetime.fromisoformat(start), bin.size, bin.zone) for start in starts]
            fell = (result.observed or 0) < (result.expected_min or 0)
            causes = causes_of_change(opened.sources.engine, opened.scopes, monitor, bin, comparable, fell)
            if causes is not None:
                self._found(opened, result, causes)

    @property
    def _is_pulled_up(self) -> bool:
        sources = self._opened.sources
        return self._opened.job.settings.connected and not sources.pushdown and sources.label != DATAFRAME

    def _failure(self, result: Result, failing: Sequence[Failing]) -> Failure | None:
        """The rule is asked anew, of this slice alone: the run may have asked a copy that lacks the other columns."""
        own = next((f for f in failing if f.question.rule.name == result.rule and self._bin in f.question.bins), None)
        if own is None:
            return None
        rule, tally = own.question.rule, own.tallies[own.question.bins.index(self._bin)]
        if result.failed_segments and not tally.failed_rows and tally.whole_fails is None:  # the whole passed
            tally = Tally(result.rows_checked or 0, result.failed_rows or 0, result.failed_groups)
        if isinstance(compared := own.question, Reconciled):  # whose rows are the keys of both sides
            is_costly = compared.moves_rows and not self._opened.job.explaining
            rows = compared.rows_in(self._opened.scopes, [self._bin])
            return None if is_costly or tally.failed_groups else Failure(replace(compared, rows=rows), tally)
        (question,) = ask(self._opened.scopes, rule, self._opened.job.rules.index(rule), (self._bin,))
        return Failure(question, tally) if isinstance(question, Question) else None

    def _survey(self) -> Survey:
        if self._surveyed is None:
            opened, job, table = self._opened, self._opened.job, self._opened.scopes.scope(self._bin).table
            columns = needed_columns(job, table.columns) if self._is_pulled_up else table.columns
            in_files = not (opened.sources.pushdown or table.origin.is_cached or job.settings.limit)
            rows = opened.scopes.rows([self._bin], "slice" if self._size else "table")
            self._surveyed = survey(opened.sources.engine, rows, columns, self._size, job.masking, in_files)
        return self._surveyed

    def _survey_keys(self, failure: Failure) -> Survey:
        opened, question = self._opened, failure.question
        size, columns = failure.tally.rows_checked, question.context.columns
        return survey(opened.engine_of(question), question.rows, columns, size, opened.job.masking)

    def _found(self, opened: OpenJob, result: Result, causes: Sequence[Cause], of: Question | None = None) -> None:
        def stored(cause: Cause) -> dict[str, Any]:
            clean = opened.redactor.text
            where = {column: value and clean(value) for column, value in cause.where.items()}
            counts = {"rows": cause.rows, "failed_rows": cause.failed_rows}
            query = opened.shown_for(of, cause.query) if of else opened.shown(cause.query)
            return {"where": where, **counts, "text": clean(cause.text), **({"sql": query} if query else {})}

        self.explained[result.rule] = replace(result, causes=tuple(map(stored, causes)))

    @contextmanager
    def _attempt(self, results: Sequence[Result]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # These queries read columns that no rule does, and any of them may be masked.
            known = RowError(str(error)) if isinstance(error, RuleError) else error
            why = self._opened.redactor.error(known, True) if isinstance(known, DqError) else unexpected(error)
            self.explained |= {r.rule: replace(r, details={**(r.details or {}), NO_CAUSES: why}) for r in results}
