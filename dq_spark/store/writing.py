"""Appending a job's runs: one commit per table, and `runs` last, so that half a run never counts."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dq_spark.engines.failures import explained
from dq_spark.errors import DqError
from dq_spark.records import RUN_KEY, Run, as_row
from dq_spark.store.location import Location
from dq_spark.store.tables import COLUMNS, KEY, column_names

_SCOPE = "\x00"
"""Stands for the run's scope in each failing_sql, which would otherwise be most of what is sent to Spark."""


def append_runs(
    location: Location,
    runs: Sequence[Run],
    samples: Callable[[], list[DataFrame | None]],
    connections: int | None = None,
) -> list[Run]:
    """Returns the runs as they were stored. A write that fails is never sent again, since it may have landed."""
    spark = location.spark

    def write(table: str) -> str | None:
        if table == "samples":
            return _append_samples(location, runs, samples(), connections)
        if (rows := _nested(spark, runs, table)) is not None:
            with location.writing():
                location.append(table, rows)
        return None

    with location.locked():
        problems = [problem for problem in location.each(write, ("samples", "results", "metrics")) if problem]
        stored = [replace(run, message="; ".join(filter(None, [run.message, *problems])) or None) for run in runs]
        with location.writing():
            location.append("runs", _frame(spark, map(as_row, stored), f"{KEY}, {COLUMNS['runs']}"))
    return stored


def _frame(spark: SparkSession, rows: Iterable[dict[str, Any]], columns: str) -> DataFrame:
    """Rows cross as JSON in a literal: no Python runs on the executors, and no time zone touches a timestamp."""
    lines = "\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    parsed = F.from_json("value", columns, {"mode": "FAILFAST"})
    return (
        spark.range(1, numPartitions=1)
        .select(F.explode(F.split(F.lit(lines), "\n")).alias("value"))
        .select(F.inline(F.array(parsed)))
    )


def _nested(spark: SparkSession, runs: Sequence[Run], table: str) -> DataFrame | None:
    rows = [_key(run) | {"scope": run.scope_sql, "items": _items(run, table)} for run in runs if getattr(run, table)]
    if not rows:
        return None
    frame = _frame(spark, rows, f"{KEY}, scope STRING, items ARRAY<STRUCT<{COLUMNS[table]}>>")
    whole = {"failing_sql": "REPLACE(failing_sql, CHR(0), COALESCE(scope, '')) AS failing_sql"}
    columns = (whole.get(name, f"`{name}`") for name in column_names(COLUMNS[table]))
    return frame.selectExpr(*RUN_KEY, "scope", "INLINE(items)").selectExpr(*RUN_KEY, *columns)


def _key(run: Run) -> dict[str, Any]:
    row = as_row(run)
    return {name: row[name] for name in RUN_KEY}


def _items(run: Run, table: str) -> list[dict[str, Any]]:
    items = []
    for record in getattr(run, table):
        item = {name: value for name, value in as_row(record).items() if value is not None}
        if "detail" in item:
            item["detail"] = json.dumps(item["detail"], ensure_ascii=False)
        if run.scope_sql and _SCOPE not in item.get("failing_sql", _SCOPE):
            item["failing_sql"] = item["failing_sql"].replace(run.scope_sql, _SCOPE)
        items.append(
            {name: value for name, value in item.items() if not isinstance(value, float) or math.isfinite(value)}
        )
    return items


def _append_samples(
    location: Location, runs: Sequence[Run], wanted: list[DataFrame | None], connections: int | None
) -> str | None:
    """Verdicts are stored even when their samples cannot be. Returns what went wrong."""
    frames = [frame for frame in wanted if frame is not None]
    problem = "some sample rows could not be kept; each result's failing_sql lists its rows"

    def append(some: list[DataFrame]) -> None:
        keys = json.dumps([_key(run) for run in runs])
        key = F.element_at(F.from_json(F.lit(keys), f"ARRAY<STRUCT<{KEY}>>"), F.col("dq__run") + 1)
        rows = _union(some).select(key.alias("key"), "rule", "passed", "row").select("key.*", "rule", "passed", "row")
        with explained():
            location.append("samples", rows.coalesce(connections) if connections else rows)

    def is_sound(frame: DataFrame) -> bool:
        with suppress(DqError), explained():
            frame.write.format("noop").mode("append").save()
            return True
        return False

    try:
        if frames:
            append(frames)
        return problem if len(frames) < len(wanted) else None
    except DqError:
        sound = [frame for frame in frames if is_sound(frame)]
    # A frame that cannot be computed proves that the first write never reached its commit.
    with suppress(DqError):
        if 0 < len(sound) < len(frames):
            append(sound)
    return problem


def _union(frames: Sequence[DataFrame]) -> DataFrame:
    """In a balanced tree, since Spark analyses each step anew."""
    half = len(frames) // 2
    return _union(frames[:half]).union(_union(frames[half:])) if half else frames[0]
