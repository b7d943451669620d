"""The schema monitor: are the columns those of the previous run?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from dq_spark.monitors.options import Schema
from dq_spark.monitors.slices import Slice, Timeline
from dq_spark.monitors.wording import plural
from dq_spark.records import Result

_LISTED = 20


def columns_of(each: Slice) -> Mapping[str, str] | None:
    """The slice's column types by name, if they were recorded."""
    return each.detail(None, "schema").get("columns")


def judge_schema(
    monitor: Schema, timeline: Timeline, current: Sequence[Slice], stored: Sequence[Slice]
) -> list[list[Result]]:
    """The oldest slice is compared with its own stored run, or a replay of all slices would hide a change."""
    own = {each.start: [each] for each in stored}
    return [[_judge(monitor, timeline, each, own.get(each.start, []))] for each in current]


def _judge(monitor: Schema, timeline: Timeline, current: Slice, own: list[Slice]) -> Result:
    result = partial(Result, "schema", "schema", dimensions=("consistency",), severity=monitor.severity)
    if (now := columns_of(current)) is None:
        return result("error", message="The columns of this slice could not be read.")
    for earlier in reversed([*own, *timeline.slices[: timeline.index(current)]]):
        if (before := columns_of(earlier)) is not None:
            break
    else:
        return result("skipped", message="Still learning: needs 1 more slice, to compare the columns with.")

    # Sorted, because stored JSON need not keep the order of its keys.
    changes = {
        name: _change(name, before.get(name), now.get(name))
        for name in sorted({*before, *now})
        if before.get(name) != now.get(name)
    }
    since = "since this slice was last run" if earlier in own else f"since the slice of {timeline.label(earlier)}"
    listed = "; ".join(list(changes.values())[:_LISTED])
    more = f"; and {len(changes) - _LISTED} more" if len(changes) > _LISTED else ""
    return result(
        "failed" if changes else "passed",
        columns=tuple(changes),
        observed=float(len(changes)),
        expected_min=0.0,
        expected_max=0.0,
        message=f"{plural(len(changes), 'column')} changed {since}: {listed}{more}."
        if changes
        else f"No column changed {since}.",
    )


def _change(name: str, before: str | None, now: str | None) -> str:
    if before is None:
        return f'"{name}" ({now}) was added'
    return f'"{name}" ({before}) was removed' if now is None else f'"{name}" went from {before} to {now}'
