"""A plan carried out: each bin's counts, results and metrics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from dq_spark.errors import DqError, SourceError
from dq_spark.job.rule_list import MALFORMED
from dq_spark.plan.measures import Measure
from dq_spark.plan.questions import Question, values_of
from dq_spark.records import Metric, Result
from dq_spark.rules.checks import GroupCheck, Tally
from dq_spark.runner.delegating import delegated_results
from dq_spark.runner.keeping import keep_if_few, may_keep
from dq_spark.runner.masks import without_values
from dq_spark.runner.measuring import Measured, Measurer
from dq_spark.runner.observing import observe
from dq_spark.runner.planning import Plan
from dq_spark.runner.screening import measure_plan, total
from dq_spark.scope.bins import Bin
from dq_spark.sql.fragment import Sql, all_of, select, sql, union_all
from dq_spark.verdict.results import broken, judged


@dataclass
class Finding:
    bin: Bin
    error: str | None = None
    """Why nothing could be measured."""
    row_count: int = 0
    rows_checked: int = 0
    version: str | None = None
    scope_sql: str | None = None
    notes: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)


Tallies = dict[Question, list[Tally]]


def carry_out(plan: Plan, measurer: Measurer) -> tuple[list[Finding], Tallies]:
    reader, measured = plan.reader, Measured()

    @cache
    def scope_error() -> DqError | None:
        try:
            measurer.engine.fetch(plan.count.shape.query([plan.count]))
        except DqError as error:
            return error
        return None

    def measure(measures: list[Measure]) -> None:
        measurer.measure(measures, measured, scope_error)

    if may_keep(plan):
        measure([*plan.of_scope, *(each for question in plan.of_strays.values() for each in question.measures)])
        _raise_scope_error(plan, measured)
        keep_if_few(plan, total(measured.answers[plan.count]))
    measure_plan(plan, measured, measure)
    _raise_scope_error(plan, measured)
    counts = [int((values_of(measured.answers[plan.count], index) or (0,))[0]) for index in range(len(plan.bins))]
    if not any(counts):
        _refuse_unfit_column(plan)
    limit, origin = reader.job.settings.limit, plan.scope.table.origin
    findings = [
        Finding(
            bin,
            row_count=count,
            rows_checked=min(count, limit.rows) if limit else count,
            version=origin.version,
            scope_sql=reader.shown(reader.rows([bin], "limit").query),
            notes=[*origin.notes, *_left_out(plan, measured, index)],
        )
        for index, (bin, count) in enumerate(zip(plan.bins, counts, strict=True))
    ]
    tallies: Tallies = {
        question: [question.tally(index, measured.answers) for index in range(len(question.bins))]
        for question in (*plan.questions, *plan.of_strays.values())
        if not measured.error_of(question.measures)
    }
    for question in tallies.keys() & plan.of_strays.values():  # those that pass are no rows of a run
        tallies[question] = [replace(tally, rows_checked=tally.failed_rows) for tally in tallies[question]]
    _add_results(plan, findings, tallies, measured)
    observed = observe(plan, [finding.rows_checked for finding in findings], measured, measure)
    for finding, metrics in zip(findings, observed, strict=True):
        counted = [Metric(None, "row_count", finding.row_count), Metric(None, "rows_checked", finding.rows_checked)]
        finding.metrics = counted + metrics
    return findings, tallies


def _raise_scope_error(plan: Plan, measured: Measured) -> None:
    if error := measured.error_of(plan.of_scope):
        quotes_rows = plan.reader.masks.names and not isinstance(error, SourceError)
        raise SourceError(without_values(error) if quotes_rows else str(error))


def _add_results(plan: Plan, findings: list[Finding], tallies: Tallies, measured: Measured) -> None:
    reader = plan.reader
    by_bin = {finding.bin: finding for finding in findings}
    found = delegated_results(plan, [each.bin for each in findings if each.rows_checked < each.row_count])
    for question in plan.questions:
        for index, bin in enumerate(question.bins):
            found[question.rule.name, bin] = _result(plan, question, index, by_bin[bin], tallies, measured)
    for finding in findings:
        finding.results = [
            found.get((rule.name, finding.bin))
            or broken(rule, reader.secrets.clean(str(plan.broken[rule.name, finding.bin])))
            for rule in reader.job.rules
        ]
        if malformed := plan.scope.table.origin.malformed:
            count, why = malformed
            message = f"records of the source could not be read, so no rule saw them as written: {why}"
            finding.results.append(
                Result(MALFORMED, "source", "failed", dimensions=("validity",), failed_rows=count, message=message)
            )


def _result(
    plan: Plan, question: Question, index: int, finding: Finding, tallies: Tallies, measured: Measured
) -> Result:
    reader, rule, check = plan.reader, question.rule, question.check
    of_strays = plan.of_strays.get((rule.name, question.bins[0]))
    masked = reader.masks.touch(check.reads, (text for text, _ in rule.own_sql()))
    measures = (*question.measures, *(of_strays.measures if of_strays else ()))
    if error := measured.error_of(measures):
        quotes_rows = masked and measured.refused.isdisjoint(measures) and not isinstance(error, SourceError)
        return broken(rule, reader.secrets.clean(without_values(error) if quotes_rows else str(error)))
    tally = tallies[question][index]
    failing = question.failing(reader.rows([finding.bin], rule.level, question.written))
    if of_strays and (count := tallies[of_strays][0].failed_rows):
        tally = replace(
            tally, rows_checked=tally.rows_checked + count, failed_rows=tally.failed_rows + count, strays=count
        )
        failing = union_all([failing, of_strays.failing(of_strays.rows)])
    sampled = rule.level == "limit" and finding.rows_checked < finding.row_count
    hidden = masked and not (isinstance(check, GroupCheck) and check.on_no_rows and not check.reveals)
    return replace(judged(rule, check, tally, hidden, sampled), failing_sql=reader.shown(failing))


def _left_out(plan: Plan, measured: Measured, index: int) -> Iterator[str]:
    if plan.strays:
        yield from plan.strays.notes(measured.answers[plan.strays.measure])
    if plan.unfiltered and any(counted := values_of(measured.answers[plan.unfiltered], index)):
        yield f"the filter left out {int(counted[0]):,} rows whose text is no plain number (1234.5) or ISO date"


def _refuse_unfit_column(plan: Plan) -> None:
    """An empty scope is no news about the data if the format is simply wrong."""
    if not ((strays := plan.strays) and strays.can_misfit):
        return
    dialect, misfit = plan.dialect, strays.slicer.misfit

    def first(where: Sql) -> list[str]:
        query = dialect.limit(select([sql("{} AS dq__m0", strays.text)], strays.table.table, where), 1)
        return [row[0] for row in plan.reader.engine.fetch(query)]

    if not first(all_of(strays.present, dialect.not_true(misfit))) and (examples := first(misfit)):
        raise SourceError(f"time_slice: no value fits: {strays.misfit(examples[0])}. Set format, as in DD/MM/YYYY")
