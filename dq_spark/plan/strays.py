"""Rows that are in no slice, since their slice column is missing or does not fit its format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dq_spark.job.model import Job
from dq_spark.plan.measures import Answer, Measure, Scan
from dq_spark.plan.questions import values_of
from dq_spark.scope.rows import Rows
from dq_spark.scope.slicing import Slicer
from dq_spark.sql.fragment import FALSE, TRUE, Sql, sql, when


def counts_strays(job: Job, slicer: Slicer) -> bool:
    """Files find their nulls by statistics. A database may have to read the whole table, so it needs a reason."""
    in_database = job.settings.source and job.settings.source.connection
    return not in_database or slicer.misfit != FALSE or bool(job.rules_on_slice_column)


@dataclass(frozen=True)
class Strays:
    slicer: Slicer
    table: Rows
    """The filtered rows."""
    masked: bool

    @property
    def present(self) -> Sql:
        dialect = self.slicer.dialect
        return dialect.not_true(dialect.missing(self.slicer.column))

    @property
    def text(self) -> Sql:
        dialect = self.slicer.dialect
        return dialect.substring(dialect.as_text(self.slicer.column), 1, 60)

    @cached_property
    def measure(self) -> Measure:
        """How many there are, how many of them do not fit, and one of those."""
        dialect = self.slicer.dialect
        misfits = (
            (dialect.count_if(self.present), sql("MIN({})", when(self.present, self.text))) if self.can_misfit else ()
        )
        return Measure(Scan(self.table.where(self.slicer.stray)), (dialect.count_if(TRUE), *misfits))

    @property
    def can_misfit(self) -> bool:
        return self.slicer.misfit != FALSE

    def notes(self, answer: Answer) -> Iterator[str]:
        values = values_of(answer, 0)
        if misfits := values[1] if self.can_misfit else 0:
            yield f"{_rows_are(misfits)} in no slice: {self.misfit(values[2])}"
        if missing := values[0] - misfits:
            yield f'{_rows_are(missing)} in no slice: "{self.slicer.column.name}" is missing'

    def misfit(self, example: str) -> str:
        text = f'"{self.slicer.column.name}" does not fit the format {self.slicer.options.format or "YYYY-MM-DD"}'
        return text if self.masked else f'{text}, as in "{example}"'


def _rows_are(count: int) -> str:
    return "1 row of the source is" if count == 1 else f"{int(count):,} rows of the source are"
