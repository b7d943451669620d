"""Good and bad rows of a DataFrame, lazily.

A Declarative Pipeline allows no temporary view, and in a query function no analysis. So rules that need only the row
itself become an expression on the frame, and only the others a query on a view of it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from dq_spark.engines.failures import explained
from dq_spark.engines.opened import Opened
from dq_spark.engines.padding import unpadded
from dq_spark.engines.schemas import columns_of
from dq_spark.engines.settings import refuse_names_as_patterns
from dq_spark.engines.spark import SparkEngine
from dq_spark.errors import DqError, JobError, RuleError
from dq_spark.job.model import Job
from dq_spark.plan.marking import Mark, mark_of, marked_query, reasons
from dq_spark.plan.scopes import Scopes
from dq_spark.runner.batches import added_columns, good_and_bad, keeps_rows, on_every_row, sorted_by
from dq_spark.runner.redaction import Redactor
from dq_spark.runner.schedule import When, schedule
from dq_spark.scope.bins import Bin
from dq_spark.scope.names import ScopeNames
from dq_spark.scope.rows import ROWS, Rows
from dq_spark.sources.job_sources import JobSources
from dq_spark.sql.columns import Origin, Table
from dq_spark.sql.fragment import Sql, listed, sql

_VIEW = "dq__view_"
"""What the names of the engine's views begin with."""
_FRAME = Sql(f"{_VIEW}frame")


def split_frame(
    job: Job,
    df: DataFrame,
    skip: Collection[str],
    dates: When,
    frames: Mapping[str, DataFrame],
    schema: StructType | None,
) -> tuple[DataFrame, DataFrame]:
    bin = schedule(job, dates).bins[-1]
    job = on_every_row(replace(job, all_rules=tuple(rule for rule in job.rules if not keeps_rows(rule))), skip)
    with SparkEngine(df.sparkSession, reads_rows=False) as engine:
        sources = _Frame(job, engine, bin, df, frames, schema)
        marks = _marks(sources, bin)
        if any(map(_reads_further, marks)):
            return good_and_bad(sources.queried(marks))
    return sorted_by(sources.frame, sources.checked(reasons(engine.dialect, marks), marks))


class _Frame(JobSources):
    """The job's sources, of which the frame is known by its schema alone. A declared schema is taken at its word."""

    def __init__(
        self,
        job: Job,
        engine: SparkEngine,
        bin: Bin,
        df: DataFrame,
        frames: Mapping[str, DataFrame],
        declared: StructType | None,
    ) -> None:
        super().__init__(job, engine, [bin], df, frames)
        self.is_declared = declared is not None
        schema = _schema_of(df) if declared is None else declared
        refuse_names_as_patterns(engine.spark, schema.names)
        if added := added_columns(schema.names):
            df, schema = df.drop(*added), StructType([field for field in schema if field.name not in added])
        self.frame = Opened(df, _FRAME).with_columns(unpadded(schema)).frame
        self._table = Table(_FRAME, columns_of("the DataFrame", schema, engine.dialect), Origin())
        self.scopes = Scopes(job, self)

    def source(self, bin: Bin) -> Table:
        return self._table

    def table(self, name: str, bin: Bin) -> Table:
        if self.is_declared:
            raise RuleError("it reads another table, which cannot be done with schema=")
        return super().table(name, bin)

    def refresh(self, name: Sql) -> None:
        if not self.is_declared:  # where nothing may be run
            super().refresh(name)

    def scope_names(self, bin: Bin) -> ScopeNames:
        names = super().scope_names(bin)
        return replace(names, default_qualifiers=tuple) if self.is_declared else names

    def queried(self, marks: Sequence[Mark]) -> DataFrame:
        """The rows with their reasons, by a query that may join them to themselves and to other tables."""
        engine = self.spark_engine
        with explained(RuleError):
            view = engine.register(Opened(self.frame, _FRAME), "the DataFrame").relation
        query = marked_query(self.scopes, self.bins[0], marks)
        return engine.detached(Sql(query.text.replace(_FRAME.text, view.text)))

    def require_sound(self, marks: Sequence[Mark]) -> None:
        """Raises now what would otherwise go wrong when the rows are read, as far as that can be known."""
        further = list(filter(_reads_further, marks))
        if self.is_declared:
            if further:
                raise RuleError("it compares rows with each other, which cannot be done with schema=")
            return
        with explained():
            if self.frame.isStreaming and any(_FRAME.text in _text(mark) for mark in further):
                raise RuleError("it compares rows with each other, and a stream has no end. Use gate in foreachBatch")
            found = reasons(self.dialect, marks).text
            (self.queried(marks) if further else self.frame.alias(ROWS.text).selectExpr(found)).schema  # noqa: B018

    def checked(self, value: Sql, marks: Sequence[Mark]) -> Sql:
        """The value, or an error if a declared type is wrong, since a rule's SQL depends on its column's type."""
        dialect, columns = self.dialect, self._table.columns
        read = [c for c in columns if self.is_declared and any(c.sql.text in _text(mark) for mark in marks)]
        wrong = (
            sql(
                "WHEN TYPEOF({0}) <> {1} THEN RAISE_ERROR(CONCAT({2}, TYPEOF({0})))",
                column.sql,
                dialect.text(column.type),
                dialect.text(f'schema= gives "{column.name}" the type {column.type}, but it has the type '),
            )
            for column in read
        )
        return sql("CASE {} ELSE {} END", listed(wrong, " "), value) if read else value


def _schema_of(df: DataFrame) -> StructType:
    try:
        return df.schema
    except Exception as error:
        if "ATTEMPT_ANALYSIS_IN_PIPELINE_QUERY_FUNCTION" not in str(error):
            raise
    raise JobError("a pipeline's query function cannot ask a DataFrame for its columns. Give them to split as schema=")


def _marks(sources: _Frame, bin: Bin) -> list[Mark]:
    job, marks, problems = sources.job, [], dict[str | None, DqError]()
    sources.scopes.scope(bin)  # what is wrong with the filter or the key is no rule's fault
    for number, rule in enumerate(job.rules):
        try:
            marks.append(mark_of(sources.scopes, rule, number, bin))
        except DqError as error:
            problems[rule.name] = error
    if not problems:
        with suppress(DqError):  # all at once is quicker, and one by one tells which rule is at fault
            sources.require_sound(marks)
            return marks
    for mark in marks:
        try:
            sources.require_sound([mark])
        except DqError as error:
            problems[mark.rule] = error
    redactor = Redactor(sources.secrets, job.masking)
    lines = [f'rule "{name}": {redactor.error(error)}' for name, error in problems.items()]
    if lines:
        advice = "Rows cannot be called good without these. To do without them, name them in skip=[...]"
        raise JobError("\n".join([*lines, advice]))
    return marks


def _text(mark: Mark) -> str:
    """All of its SQL. Its joins are decided, so they ask nothing of the rows that they are given."""
    return listed([mark.fails, *(join(Rows(_FRAME)) for check in mark.checks for join in check.joins)]).text


def _reads_further(mark: Mark) -> bool:
    """Whether it needs more than the row itself."""
    return mark.joins or _VIEW in mark.fails.text
