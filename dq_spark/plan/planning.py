"""All that is to be measured for some bins that share queries. Planning reads no row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from dq_spark.errors import DqError, RuleError
from dq_spark.job.model import Job, varies
from dq_spark.monitors.options import Freshness
from dq_spark.plan.measures import Measure, scanned
from dq_spark.plan.monitoring import Monitoring, plan_monitoring
from dq_spark.plan.questions import Question, skipping_by_statistics
from dq_spark.plan.scopes import Scopes, blamed_on
from dq_spark.plan.segments import Segments
from dq_spark.plan.unsliced import Unsliced, counts_unsliced, judges_unsliced
from dq_spark.rules.checks import Check, DelegatedCheck, GroupCheck, ReconcileCheck, SettledCheck
from dq_spark.rules.elements import check_of
from dq_spark.rules.rule import Rule
from dq_spark.scope.bins import Bin
from dq_spark.scope.context import Context, NeedsSlice
from dq_spark.scope.filters import unreadable_sql
from dq_spark.scope.rows import Level, Rows, Scope
from dq_spark.sql.columns import Columns, Table
from dq_spark.sql.fragment import FALSE, TRUE, Sql, all_of


@dataclass(frozen=True, eq=False)
class Unasked:
    """A rule on one bin that the plan's queries do not answer: it is broken, delegated, settled or a comparison."""

    rule: Rule
    bin: Bin
    instead: DqError | DelegatedCheck | SettledCheck | ReconcileCheck
    masked: bool = False


@dataclass(frozen=True)
class Plan:
    scopes: Scopes
    bins: tuple[Bin, ...]
    now: datetime
    count: Measure
    """The `rows` of each bin, before the limit."""
    questions: tuple[Question, ...]
    """Those of the rules, and of the monitors' gauges."""
    unasked: tuple[Unasked, ...]
    unsliced: Unsliced | None
    unfiltered: Measure | None
    """The `rows` of each bin that the filter left out because it could not read them."""
    segments: Segments | None
    segment_counts: tuple[Measure, ...]
    monitoring: Monitoring
    further: tuple[Measure, ...] = ()
    """What a later run will need, and these scans can take on the way."""
    has_small_files: bool = False
    """Whether one query has found the scope's files so small that they are quick to read again."""

    @property
    def job(self) -> Job:
        return self.scopes.job

    @property
    def scope(self) -> Scope:
        return self.scopes.scope(self.bins[0])

    @property
    def has_masked_column(self) -> bool:
        return any(map(self.job.masking.hides_value, self.scope.table.columns)) or bool(self.job.masks)

    @cached_property
    def of_unsliced(self) -> dict[tuple[str | None, Bin], Question]:
        """By rule and first bin, the questions that are also asked of the rows in no slice."""
        slicer = self.unsliced.slicer if self.unsliced else None
        return {
            (q.rule.name, q.bins[0]): replace(
                q, rows=self.rows_of(q, q.bins, "table").where(slicer.unsliced), only_among=TRUE, none_fail=False
            )
            for q in self.questions
            if slicer and judges_unsliced(q, slicer.column)
        }

    def rows_of(self, question: Question, bins: Sequence[Bin], level: Level | None = None) -> Rows:
        return question.rows_in(self.scopes, bins, level)

    @property
    def of_scope(self) -> list[Measure]:
        """How many rows and segments it holds, and how many rows it could not place. Without these there is no run."""
        further = (self.unsliced.measure if self.unsliced else None, self.unfiltered)
        return [self.count, *filter(None, further), *self.segment_counts]

    @property
    def measures(self) -> list[Measure]:
        """What is asked first. Segments, samples and distributions depend on the answers."""
        asked = (measure for question in (*self.questions, *self.of_unsliced.values()) for measure in question.measures)
        # The quick counts come last, so that no slow query waits for their connection.
        return [self.count, *asked, *self.further, *self.monitoring.measures, *self.of_scope[1:]]

    def asking(self, instead: Mapping[Question, Question]) -> Plan:
        return replace(self, questions=tuple(instead.get(question, question) for question in self.questions))

    def apart(self, questions: Sequence[Question]) -> Plan:
        """The plan with each of these questions asked again, of parts of its bins."""
        numbers = {rule.name: number for number, rule in enumerate((*self.job.rules, *self.job.gauges))}
        stated = [
            each
            for q in questions
            for bins in parts_of(q.bins)
            for each in ask(self.scopes, q.rule, numbers[q.rule.name], bins)
        ]
        return replace(
            self,
            questions=(
                *(q for q in self.questions if q not in questions),
                *(q for q in stated if isinstance(q, Question)),
            ),
            unasked=(*self.unasked, *(each for each in stated if isinstance(each, Unasked))),
        )


def parts_of(bins: tuple[Bin, ...]) -> list[tuple[Bin, ...]]:
    """Up to eight stretches, to find in few queries the bins whose rows make one fail."""
    size = -(-len(bins) // 8)
    return [bins[start : start + size] for start in range(0, len(bins), size)]


def make_plan(scopes: Scopes, bins: Sequence[Bin], now: datetime) -> Plan:
    """Raises where the source or the scope is at fault. A rule that is at fault is `unasked`."""
    job, bins, scope = scopes.job, tuple(bins), scopes.scope(bins[0])
    stated = [each for n, rule in enumerate((*job.rules, *job.gauges)) for each in ask(scopes, rule, n, bins)]
    questions = [each for each in stated if isinstance(each, Question)]
    segments = segments_of(job, scope)
    if scope.table.origin.has_statistics and not job.settings.limit:
        questions = skipping_by_statistics(questions)
    levels: list[Level] = ["slice", "table"] if _segments_table(job) else ["slice"]
    return Plan(
        scopes,
        bins,
        now,
        scanned(scopes.rows(bins, "slice"), {"rows": scope.dialect.count_if(TRUE)}),
        tuple(questions),
        tuple(each for each in stated if isinstance(each, Unasked)),
        _unsliced(scopes, bins),
        _unfiltered(scopes, bins),
        segments,
        tuple(segments.counted(scopes.rows(bins, level)) for level in levels if segments),
        plan_monitoring(scopes, bins, now, segments),
    )


def ask(
    scopes: Scopes, rule: Rule, number: int, bins: tuple[Bin, ...], level: Level | None = None
) -> list[Question | Unasked]:
    """One question for all the bins if the rule allows it, or else one for each."""
    try:
        if len(bins) > 1 and varies(rule):
            raise NeedsSlice
        return _asked(scopes, rule, number, bins, level or rule.level)
    except NeedsSlice:
        return [each for bin in bins for each in ask(scopes, rule, number, (bin,), level)]
    except DqError as error:
        return [Unasked(rule, bin, error) for bin in bins]


def _asked(scopes: Scopes, rule: Rule, number: int, bins: tuple[Bin, ...], level: Level) -> list[Question | Unasked]:
    context = replace(scopes.context(bins, level), alias=Sql(f"dq__j{number}"))
    if as_written := _as_written(rule, scopes.scope(bins[0]).table_at(level)):
        context = replace(context, columns=as_written)
    within = rule.narrowing(context) if rule.where and context.query(rule.where).is_volatile else TRUE
    check = check_of(rule if within == TRUE else rule.model_copy(update={"where": None}), context)
    written = bool(as_written)
    if isinstance(check, SettledCheck | ReconcileCheck):
        return [Unasked(rule, bin, check) for bin in bins]
    masked = _sees_masked(scopes.job, rule, check, context)
    if isinstance(check, DelegatedCheck):
        return [Unasked(rule, bin, replace(check, where=all_of(check.where, within)), masked) for bin in bins]
    rows, table = scopes.rows(bins, level, written), scopes.rows(bins, "table", written)
    among_unchanged = scopes.scope(bins[0]).table.whole is not None and "among" not in rule.model_fields_set
    if isinstance(check, GroupCheck) and (check.among_table or (check.is_key and among_unchanged)) and rows != table:
        check = check.by_row(context.dialect, context.alias, table.where(within))
    question = Question(rule, check, context, bins, rows.where(within), written, within=within, masked=masked)
    question.measures  # noqa: B018 - an earlier bin's source may be missing, which shows only here
    return [question]


def _as_written(rule: Rule, table: Table) -> Columns | None:
    """The columns, with the file's own text for the one that the rule reads as text. 9.9 is not 9.90."""
    columns, written = table.columns, table.written
    value = columns.get(rule.columns[0]) if written and rule.columns else None
    if not (written and value and value.name in written.texts and rule.reads_text(value)):
        return None
    return Columns(columns.table, [written.texts[value.name] if column == value else column for column in columns])


def _sees_masked(job: Job, rule: Rule, check: Check, context: Context) -> bool:
    """A delegated expectation that names no column could read any."""
    masks = job.masking
    reads = check.reads if check.reads or not isinstance(check, DelegatedCheck) else context.columns
    by_sql = (masks.hides_reads(context.lineage(text)) for text, _ in rule.own_sql())
    return any(map(masks.hides_value, reads)) or any(by_sql)


def _unsliced(scopes: Scopes, bins: Sequence[Bin]) -> Unsliced | None:
    slicer = scopes.scope(bins[0]).slicer
    if slicer is None or not counts_unsliced(scopes.job, slicer):
        return None
    return Unsliced(slicer, scopes.rows(bins, "table"), scopes.job.masking.hides(slicer.column.name))


def _unfiltered(scopes: Scopes, bins: Sequence[Bin]) -> Measure | None:
    scope = scopes.scope(bins[0])
    if (unreadable := unreadable_sql(scopes.job.settings.filter, scopes.context(bins[:1]))) == FALSE:
        return None
    left_out = replace(scope, filter=all_of(unreadable, scope.dialect.not_true(scope.filter)))
    return scanned(left_out.rows(bins, "slice"), {"rows": scope.dialect.count_if(TRUE)})


def segments_of(job: Job, scope: Scope) -> Segments | None:
    with blamed_on("segment_by"):
        columns = tuple(dict.fromkeys(map(scope.table.columns.find, job.settings.segment_by)))
        for column in columns:
            if job.masking.hides(column.name):
                raise RuleError(f'"{column.name}" is masked, and its segments would give its values away')
        return Segments(scope.dialect, columns) if columns else None


def _segments_table(job: Job) -> bool:
    """Whether something is judged in the segments of the whole table, and not only in those of the slice."""
    by_freshness = any(monitor.segments for monitor in job.monitors if isinstance(monitor, Freshness))
    return by_freshness or any(rule.segments for rule in job.rules if rule.level == "table")
