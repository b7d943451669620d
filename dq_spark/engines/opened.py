"""A source as a DataFrame, with what is known of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from dq_spark.sql.columns import Origin
from dq_spark.sql.fragment import Sql


@dataclass(frozen=True)
class Opened:
    frame: DataFrame
    shown: Sql
    """A relation for the same rows that needs none of our views."""
    origin: Origin = field(default_factory=Origin)
    written: Opened | None = None
    """Where types were inferred: the same rows with, in further columns, the text that was in the file."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """The further column of each column whose type was inferred."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By column, its `Value.doubt`."""
    delta: Sql | None = None
    """The name of the Delta table."""
