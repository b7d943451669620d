"""Trino's columns, from the type of their row. The first listing is what version 434 gives."""

import pytest

from dq_spark.errors import RuleError
from dq_spark.sql.dialects.trino import Trino
from dq_spark.sql.fragment import Sql


def columns(row):
    dialect = Trino()
    return {name: dialect.column_type(own, "") for name, own in dialect.column_types(Sql("q"), lambda _: [[row]])}


def test_names_with_spaces_and_brackets_are_told_from_nested_types():
    assert columns(
        "row(Amount (EUR), x integer, At timestamp(3) with time zone, r row(x integer, y z varchar), u uuid, integer, "
        "i interval day to second, c char(3), d decimal(2,1), interval day to second, integer)"
    ) == {
        "Amount (EUR), x": "int",
        "At": "timestamp",
        "r": "[row(x integer, y z varchar)]",
        "u": "string",
        "_col4": "int",
        "i": "interval day to second",
        "c": "string",
        "d": "decimal(2,1)",
        "_col8": "interval day to second",
    }


def test_names_may_come_in_quotes():
    assert columns('row("a ""b""" real, "at" timestamp(6), integer)') == {'a "b"': "float", "at": "timestamp_ntz"}


def test_a_name_that_hides_the_rest_is_refused():
    with pytest.raises(RuleError, match="Rename"):
        columns("row(a( integer, b date, integer)")
