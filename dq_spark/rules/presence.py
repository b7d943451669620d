"""Rules on whether values are there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from dq_spark.rules.checks import Check
from dq_spark.rules.rule import EachColumn, Rule
from dq_spark.sql.fragment import all_of, any_of, negate, sql

if TYPE_CHECKING:
    from dq_spark.scope.context import Context


class NotNull(EachColumn):
    """The value is null."""

    type_name = "not_null"
    dimension = "completeness"
    example = ("not_null: amount", 1)

    def check(self, context: Context) -> Check:
        value = context.column(self.subject[0])
        return self.row_check(context, sql("{} IS NULL", value.sql), value)


class NotMissing(EachColumn):
    """The value is null, the empty string or NaN."""

    type_name = "not_missing"
    dimension = "completeness"
    example = ("not_missing: email", 1)

    def check(self, context: Context) -> Check:
        value = context.column(self.subject[0])
        return self.row_check(context, context.dialect.missing(value), value)


class DependentFields(Rule):
    """All of the columns are null; or any, or some but not all."""

    type_name = "dependent_fields"
    dimension = "completeness"
    example = ("dependent_fields: [ordered, shipped]\nfails_when: some_null", 1)

    fails_when: Literal["all_null", "any_null", "some_null"] = Field("all_null", description="Which nulls fail a row.")

    def check(self, context: Context) -> Check:
        values = [context.column(name) for name in self.subject]
        nulls = [sql("{} IS NULL", value.sql) for value in values]
        every, some = all_of(*nulls), any_of(*nulls)
        fails = {"all_null": every, "any_null": some, "some_null": all_of(some, negate(every))}[self.fails_when]
        return self.row_check(context, fails, *values)
