"""A finished comparison as a question, whose rows are the keys of both sides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dq_spark.config.secrets import HIDDEN
from dq_spark.plan.answers import Answer, Slice, Values
from dq_spark.plan.measures import Alone, Measure, scanned
from dq_spark.plan.questions import Question
from dq_spark.plan.scopes import Scopes
from dq_spark.reconcile.joining import DIFFERENCE, DIFFERENCES, DIFFERS, OUR_ROWS, Join, changed
from dq_spark.reconcile.pairs import BOTH, NOT_FINITE
from dq_spark.rules.checks import GROUP_SLICE, RowCheck, Tally
from dq_spark.rules.observed import Observed
from dq_spark.scope.bins import Bin
from dq_spark.scope.rows import SLICE, Level, Rows
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.fragment import TRUE, Sql, all_of, named, nested, over, select, sql

MAX_EXAMPLES = 3
"""The groups whose totals a message gives."""
MAX_COLUMNS = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Reconciled(Question):
    """Its `rows` have every key, and read a side again for those that match. So they are tallied only by segment."""

    join: Join
    every_key: Sql
    """The query that its `rows` start from."""
    joined: Rows
    """The keys that were fetched and matched, which Spark has kept."""
    our_rows: Mapping[int, int]
    """By slice, if the checksums proved some to match. Those are the ones that were not fetched."""
    hidden: frozenset[str]
    """The names of the columns and totals that are masked."""

    @cached_property
    def measures(self) -> tuple[Measure, ...]:
        dialect, comparison = self.context.dialect, self.join.comparison
        rows = self.rows if self.rows.segmented else self.joined
        counts = {kind: sql("{} = {}", DIFFERENCE, dialect.text(kind)) for kind in DIFFERENCES}
        counts |= {changed(index).text: changed(index) for index in range(len(comparison.compared))}
        totals = {name: dialect.count_if(test) for name, test in {"checked": TRUE, **counts}.items()}
        counted = scanned(rows, totals | {"ours": sql("SUM({})", OUR_ROWS)})
        return (counted, self._examples(rows)) if comparison.of_totals else (counted,)

    def tally(self, slice: Slice, answers: Mapping[Measure, Answer]) -> Tally:
        slice = slice if self.rows.keys else Slice(0)
        comparison, values = self.join.comparison, answers[self.measures[0]].of(slice)
        kinds = {kind: int(values.get(kind) or 0) for kind in DIFFERENCES}
        by_column = ((pair.name, values.get(changed(index).text)) for index, pair in enumerate(comparison.compared))
        columns = {name: int(count) for name, count in by_column if count}
        unread = 0 if self.rows.segmented else max(self.our_rows.get(slice.bin, 0) - int(values.get("ours") or 0), 0)
        tally = Tally(
            int(values.get("checked") or 0) + unread, sum(kinds.values()), details={**kinds, "columns": columns}
        )
        if not comparison.of_totals:
            return replace(tally, message=_of_keys(tally, kinds, columns))
        examples = sorted(answers[self.measures[1]].all_of(slice), key=lambda example: example["rank"])
        message = "; ".join([*map(self._example, examples), *["…"] * (tally.failed_rows > len(examples))])
        if comparison.keys and tally.failed_rows:
            message = f"{_differ(tally, 'group')}: {message}"
        return replace(tally, failed_groups=tally.failed_rows, message=message or None)

    def rows_in(self, scopes: Scopes, bins: Sequence[Bin], level: Level | None = None) -> Rows:
        (bin,) = bins
        own = sql("{} = {}", SLICE, self.bins.index(bin)) if self.rows.keys else TRUE
        return Rows(self.rows.where(own).query)

    def failing(self, rows: Rows) -> Sql:
        """With the columns of a sample."""
        assert isinstance(self.check, RowCheck)
        values = (*self.check.reads, *self.check.shows)
        outputs = (named(value.sql, self.context.dialect.quote(value.name)) for value in values)
        return select(outputs, rows.table, all_of(self.check.where, DIFFERS))

    def sampled(self, passed: bool) -> Question:
        """Rows that match have the same values on both sides, so those are given once."""
        assert isinstance(self.check, RowCheck)
        asked = replace(self, rule=self.rule.model_copy(update={"where": None}))  # which the sides have applied
        if not passed:
            fetched = Sql(self.rows.query.text.replace(self.every_key.text, self.joined.query.text))
            return replace(asked, rows=replace(self.rows, query=fetched).where(DIFFERS))
        if self.join.comparison.of_totals:
            return asked
        return replace(asked, check=replace(self.check, reads=tuple(self.join.columns), shows=(), order=()))

    def hides(self, computed: Value) -> bool:
        return computed in self.join.shown and computed.name.partition(".")[2] in self.hidden

    def for_people(self, failing: Sql) -> Sql | None:
        """It matches the whole sides, since the conditions for the buckets are long and give keys away."""
        comparison = self.join.comparison
        if not comparison.on_spark:
            return None
        whole = self.join.laid_out(self.join.matched([sql("({})", comparison.query(which)) for which in BOTH]))
        return Sql(failing.text.replace(self.every_key.text, whole.text))

    @property
    def _described(self) -> list[Value]:
        return [*self.join.columns[: len(self.join.comparison.keys)], *self.join.shown]

    def _examples(self, rows: Rows) -> Measure:
        """The first groups that differ in each slice, as text. With no groups, the totals even if they match."""
        comparison, dialect = self.join.comparison, self.context.dialect
        values = {f"v{index}": dialect.portable(value) for index, value in enumerate(self._described)}
        values |= {"difference": DIFFERENCE, **{changed(n).text: changed(n) for n in range(len(comparison.compared))}}
        order = [key.sql for key in self._described[: len(comparison.keys)]] or [DIFFERENCE]
        values["rank"] = sql("ROW_NUMBER() {}", over(rows.keys or [SLICE], order))
        outputs = [
            named(rows.slice, GROUP_SLICE),
            *(named(value, Sql(f"dq__x{name}")) for name, value in values.items()),
        ]
        ranked = nested(select(outputs, rows.table, DIFFERS if comparison.keys else TRUE), Sql("dq__ranked"))
        return Measure(Alone(select([Sql("*")], ranked, sql("dq__xrank <= {}", MAX_EXAMPLES))), tuple(values))

    def _example(self, found: Values) -> str:
        """Such as "region us: sum(n) is 7 here and 8 there"."""
        comparison = self.join.comparison
        names = [*(key.name for key in comparison.keys), *(pair.name for pair in comparison.compared for _ in "ht")]
        texts = [
            HIDDEN if name in self.hidden else _wording(value, found[f"v{index}"], index < len(comparison.keys))
            for index, (name, value) in enumerate(zip(names, self._described, strict=True))
        ]
        group = ", ".join(f"{key.name} {text}" for key, text in zip(comparison.keys, texts, strict=False))
        totals, difference = [], found["difference"]
        for index, pair in enumerate(comparison.compared):
            here, there = texts[len(comparison.keys) + 2 * index :][:2]
            if difference in ("only_here", "only_there"):
                totals.append(f"{pair.name} is {here if difference == 'only_here' else there}")
            elif difference != "changed" or found[changed(index).text]:
                is_lost = pair.adds_up and here == there and here in NOT_FINITE
                totals.append(f"{pair.name} is {here} here and {there} there{', which hides the other rows' * is_lost}")
        where = "" if difference in (None, "changed") else f" is {difference.replace('_', ' ')}"
        return f"{group}{where} ({', '.join(totals)})" if group else ", ".join(totals)


def _wording(value: Value, text: str | None, is_group: bool) -> str:
    if text is None:
        return "null"
    if value.kind is Kind.TEXT:
        return f'"{text[:60]}"'
    return text if is_group else Observed.of(value, text).wording


def _differ(tally: Tally, noun: str) -> str:
    return f"{tally.failed_rows:,} of {tally.rows_checked:,} {noun}{'s' * (tally.rows_checked != 1)} differ"


def _of_keys(tally: Tally, kinds: Mapping[str, int], columns: Mapping[str, int]) -> str | None:
    worst = sorted(columns, key=lambda name: -columns[name])
    listed = [f"{name} {columns[name]:,}" for name in worst[:MAX_COLUMNS]] + ["…"] * (len(worst) > MAX_COLUMNS)
    within = {"changed": f" ({', '.join(listed)})"}
    parts = [f"{count:,} {kind.replace('_', ' ')}{within.get(kind, '')}" for kind, count in kinds.items() if count]
    return f"{_differ(tally, 'key')}: {', '.join(parts)}" if parts else None
