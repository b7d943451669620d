"""Which values must not be shown."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dq_spark.config.secrets import HIDDEN
from dq_spark.errors import DqError
from dq_spark.job.model import Job
from dq_spark.records import Result, Run, Sample
from dq_spark.sql.columns import Value

_COUNTS = ("nulls", "missing", "distinct")


@dataclass(frozen=True)
class Masks:
    names: tuple[str, ...]

    def hides(self, name: str) -> bool:
        """A masked field hides the struct that holds it, and a masked struct its fields."""
        own = f"{name.casefold()}."
        return any(
            own.startswith(masked) or masked.startswith(own) for masked in (f"{n.casefold()}." for n in self.names)
        )

    def touch(self, values: Iterable[Value], texts: Iterable[str] = ()) -> bool:
        """Whether something that reads these columns, and has this SQL of its own, could see a masked value."""
        words = [name.casefold().split(".")[0] for name in self.names]
        named = any(
            word in text.casefold() or "*" in re.sub(r"(?i)count\(\*\)", "", text) for text in texts for word in words
        )
        return named or any(self.hides(value.name) for value in values)


def without_values(error: DqError) -> str:
    """An engine's message can quote the value that it choked on."""
    code = re.match(r"\[[A-Z_.]+\]", str(error))
    return f"the query failed{f' with {code[0]}' if code else ''}. The rest is left out, as it may quote a masked value"


def masked_since(job: Job, runs: Sequence[Run], samples: Sequence[Sample]) -> tuple[list[Run], list[Sample]]:
    """Stored runs of a job and their samples, less the values of columns that it has masked since."""
    shown, hidden_rules, masks = [], set(), Masks(job.masks)
    for run in runs:
        before = json.loads(run.config or "{}").get("mask", ())
        new = Masks(tuple(name for name in job.masks if name not in before))
        touched = {r.rule for r in run.results if any(map(new.hides, r.columns)) and r.type != "schema"}
        touched |= {r.rule for r in run.results if new.names and r.status == "error"}  # it may quote any value
        hidden_rules |= {(run.run_id, r.rule) for r in run.results if r.rule in touched and _computes(r)}
        message = re.sub(r'(?s), as in ".*', "", run.message) if run.message and new.names else run.message
        results = (_without_figures(r) if (run.run_id, r.rule) in hidden_rules else r for r in run.results)
        metrics = (m for m in run.metrics if not (m.column and new.hides(m.column)) or m.metric in _COUNTS)
        shown.append(replace(run, message=message, results=tuple(results), metrics=tuple(metrics)))
    ids = {run.run_id for run in runs}
    return shown, [
        replace(sample, row={name: HIDDEN if masks.hides(name) else value for name, value in sample.row.items()})
        for sample in samples
        if sample.run_id in ids and (sample.run_id, sample.rule) not in hidden_rules
    ]


def _computes(result: Result) -> bool:
    """Whether its message or samples may hold more than counts and plain columns."""
    computed = result.observed is not None or result.failed_groups is not None or result.failed_rows is None
    return computed or result.type in ("sql", "formula")


def _without_figures(result: Result) -> Result:
    return replace(
        result, observed=None, expected_min=None, expected_max=None, message="it may have read a masked column"
    )
