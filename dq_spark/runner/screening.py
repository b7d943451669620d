"""Measuring a plan, with its unique keys held back until their sizes are known."""

from __future__ import annotations

from collections.abc import Callable

from dq_spark.plan.duplicates import can_screen, is_worth_screening, screens
from dq_spark.plan.measures import Answer, Measure
from dq_spark.plan.questions import Question
from dq_spark.runner.measuring import Measured
from dq_spark.runner.planning import Plan


def measure_plan(plan: Plan, measured: Measured, measure: Callable[[list[Measure]], None]) -> None:
    few = plan.count in measured.answers and not is_worth_screening(total(measured.answers[plan.count]))
    keys = [q for q in plan.questions if can_screen(q) and (q.rule.level == "table" or not few)]
    sizes = {key: key.checked(key.check.where) for key in keys}
    held_back = {each for key in keys for each in key.measures}
    measure([*(each for each in plan.measures() if each not in held_back), *sizes.values()])
    if not measured.error_of(plan.of_scope):
        _measure_keys(sizes, measured, measure)


def total(counted: Answer) -> int:
    """Of a count by slice."""
    return sum(rows[0][0] for rows in counted.values())


def _measure_keys(sizes: dict[Question, Measure], measured: Measured, measure: Callable[[list[Measure]], None]) -> None:
    """A key is grouped by only if it is small, or its hashes show that it may have duplicates."""
    totals = {key: total(measured.answers.get(size, {})) for key, size in sizes.items()}
    steps = {key: found for key, rows in totals.items() if (found := screens(key, rows))}
    clean = list(steps)
    for step in range(max(map(len, steps.values()), default=0)):
        taken = {key: steps[key][step] for key in clean if step < len(steps[key])}
        measure(list(taken.values()))
        clean = [key for key in clean if key not in taken or measured.answers.get(taken[key]) == {0: [(0,)]}]
    for key in clean:
        counted = measured.answers[sizes[key]]
        measured.answers[key.measures[0]] = {slice: [(rows[0][0], 0, 0)] for slice, rows in counted.items()}
    measure([key.measures[0] for key in sizes if key not in clean])
