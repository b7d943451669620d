"""Asking a server the probes, and a dialect that refuses each feature until the server has proven it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass
from threading import Lock
from typing import Any, Literal

from dq_spark.errors import RuleError
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialect import Dialect, Fetch
from dq_spark.sql.fragment import sql
from dq_spark.sql.proof import functions, primitives
from dq_spark.sql.proof.probes import Family, Probe, is_askable, is_right, query_for, shown

FAMILIES = (*primitives.FAMILIES, *functions.FAMILIES)


def _by_feature() -> dict[str, dict[Probe, Family]]:
    found: dict[str, dict[Probe, Family]] = {}
    for family in FAMILIES:
        for probe in family.probes:
            for feature in probe.features:
                found.setdefault(feature, {})[probe] = family
    return found


PROBES = _by_feature()
"""By feature, each with its family."""


@dataclass(frozen=True)
class Finding:
    status: Literal["holds", "refused", "wrong", "unanswered"]
    """What the dialect has `refused` is never sent."""
    detail: str = ""


class Proof:
    """What one server has answered. A family's probes share a query, which is sent when the first is needed."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._found: dict[Probe, Finding] = {}
        self._batches: dict[Probe, Sequence[Probe]] = {}
        self._is_genuine: bool | None = None
        self._lock = Lock()

    def is_genuine(self, fetch: Fetch) -> bool:
        """Whether the server is the dialect's own database, and not another that takes its driver. It is asked once."""
        if (version := self.dialect.version) is None:
            return True
        with self._lock:
            if self._is_genuine is None:
                try:
                    ((told,),) = fetch(sql("SELECT {} AS dq__version", version))
                except RuleError:
                    told = ""
                self._is_genuine = bool(re.fullmatch(self.dialect.own_versions, str(told)))
            return self._is_genuine

    def finding(self, probe: Probe, family: Family, fetch: Fetch) -> Finding:
        """Raises `SourceError` if the server answers nothing. A query that it rejects is halved."""
        with self._lock:
            if probe not in self._batches and probe not in self._found:
                askable = [each for each in family.probes if is_askable(each, self.dialect)]
                self._batches |= dict.fromkeys(askable, askable)
                self._found |= {each: Finding("refused") for each in family.probes if each not in self._batches}
            while probe not in self._found:
                self._ask(self._batches[probe], family.rows, fetch)
            return self._found[probe]

    def findings(self, fetch: Fetch) -> dict[str, dict[Probe, Finding]]:
        """All of them, by family. An engine that takes Spark SQL is sent no translation."""
        families = primitives.FAMILIES if self.dialect.traits.is_spark_sql else FAMILIES
        return {each.name: {probe: self.finding(probe, each, fetch) for probe in each.probes} for each in families}

    def require(self, feature: str, kinds: Collection[Kind | None], fetch: Fetch) -> None:
        """Raise `RuleError` unless the feature holds for arguments of these kinds. None may be any kind."""
        probes = {p: family for p, family in PROBES[feature].items() if p.of is None or {p.of, None} & set(kinds)}
        holds = not probes
        for probe, family in probes.items():
            found = self.finding(probe, family, fetch)
            if found.status in ("wrong", "unanswered"):
                raise self._refusal(probe, found.detail)
            holds |= found.status == "holds"
        if not holds:
            raise self._refusal(next(iter(probes)), "no probe of it can be written in its SQL")

    def _ask(self, batch: Sequence[Probe], rows: int, fetch: Fetch) -> None:
        try:
            answers = fetch(query_for(batch, self.dialect, rows))
            if len(answers) != 1:
                raise RuleError(f"it gave {len(answers)} rows in place of one")
        except RuleError as error:
            if len(batch) == 1:
                self._found[batch[0]] = Finding("unanswered", f"{_asked(batch[0])} could not run: {error}")
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                self._batches |= dict.fromkeys(half, half)
            return
        for probe, found in zip(batch, answers[0], strict=True):
            detail = f"{_asked(probe)} gave {shown(found, probe.answer)}, not {shown(probe.answer)}"
            self._found[probe] = Finding("holds") if is_right(found, probe.answer) else Finding("wrong", detail)

    def _refusal(self, probe: Probe, detail: str) -> RuleError:
        return RuleError(
            f"this {self.dialect.label} server cannot {probe.doing} with the same meaning as Spark: "
            f"{detail.rstrip('.')}. Try mode: pullup. dq-spark check-connection lists what holds"
        )


def is_fault(probe: Probe, found: Finding, is_trusted: bool) -> bool:
    """Whether the answer is wrong or missing, and is no documented difference of a database that runs do not probe."""
    is_documented = found.status == "wrong" and probe.follows_collation and is_trusted
    return found.status in ("wrong", "unanswered") and not is_documented


def guarded(dialect: Dialect, require: Callable[[str, Collection[Kind | None]], None]) -> Dialect:
    """The dialect, but each primitive and translation first has `require` pass it.

    A failure is then a refusal like the dialect's own, and costs whatever asked for the feature.
    """

    def guard(feature: str, primitive: Callable[..., Any]) -> Callable[..., Any]:
        def proven(*arguments: Any, **named: Any) -> Any:
            if (written := primitive(*arguments, **named)) is not None:
                require(feature, {each.kind for each in (*arguments, *named.values()) if isinstance(each, Value)})
            return written

        return proven

    found = copy(dialect)
    primitives = {name: guard(name, getattr(found, name)) for name in PROBES if not name.startswith("sql:")}
    vars(found).update(primitives, require=require)
    return found


def _asked(probe: Probe) -> str:
    if probe.features[0].startswith("sql:"):
        return probe.shown
    return f"the probe with {probe.shown}" if probe.shown else "its probe"
