"""What is compared: the two sides' rows, or their totals, and which column goes with which."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from dq_spark.config.settings import Settings
from dq_spark.errors import RuleError, did_you_mean
from dq_spark.reconcile.pairs import HERE, THERE, Pair, Which
from dq_spark.reconcile.sides import Side
from dq_spark.rules.checks import Margin, ReconcileCheck
from dq_spark.scope.context import Context
from dq_spark.scope.rows import SLICE, Rows
from dq_spark.sql.columns import NUMBERS, Columns, Kind, Value
from dq_spark.sql.fragment import FALSE, TRUE, Sql, named, nested, over, select, sql, union_all


@dataclass(frozen=True)
class Comparison:
    sides: tuple[Side, Side]
    keys: tuple[Pair, ...]
    compared: tuple[Pair, ...]
    carried: tuple[Pair, ...] = ()
    """Further columns of both sides that segments and samples need."""
    only_ours: tuple[Value, ...] = ()
    """Such columns that the other side cannot give."""
    of_totals: bool = False
    inputs: tuple[Context, ...] = ()
    """For totals, what their SQL means on each side."""

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return (*self.keys, *self.compared, *self.carried)

    @property
    def checked(self) -> tuple[Pair, ...]:
        return (*self.keys, *self.compared)

    @property
    def is_numbered(self) -> bool:
        """Whether the key is one integer."""
        return [key.kinds for key in self.keys] == [{Kind.INTEGER}]

    @property
    def on_spark(self) -> bool:
        return not any(side.in_database for side in self.sides)

    def identity(self, which: Which) -> list[Value]:
        """What makes two of a side's rows the same key, on its own engine."""
        if self.on_spark:
            return [part for key in self.keys for part in key.own_identity(which)]
        return [key.operands[which].value for key in self.keys]

    def repeated(self, which: Which, outputs: Iterable[Sql]) -> Sql:
        """A relation with a row for each key that a side repeats in a slice."""
        side = self.sides[which]
        keys = [*side.rows.keys, *map(side.dialect.comparable, self.identity(which))]
        groups = select(outputs, side.rows.table, group_by=keys)
        return nested(sql("{} HAVING COUNT(*) > 1", groups), Sql("dq__repeated"))

    def sent(self, which: Which) -> list[Value]:
        """The columns that a side hands to Spark."""
        values = [pair.operands[which].sent for pair in self.pairs]
        return values + list(self.only_ours) if which == HERE else values

    def query(self, which: Which, where: Sql = TRUE) -> Sql:
        """For a side's own engine: the number of the slice, and then what it sends."""
        rows, values = self.sides[which].rows, self.sent(which)
        outputs = (named(value.sql, place(index)) for index, value in enumerate(values))
        return select([named(rows.slice, SLICE), *outputs], rows.table, where)


def place(index: int) -> Sql:
    """The name of a column that a side sends."""
    return Sql(f"dq__c{index}")


def comparison_of(check: ReconcileCheck, sides: tuple[Side, Side], settings: Settings, segmented: bool) -> Comparison:
    """Raises `RuleError` for a column that a side lacks, or that cannot be compared."""
    here = sides[HERE].context
    segments = [here.column(name).name for name in settings.segment_by if segmented]
    keys = [key.name for key in check.reads]
    if check.totals:
        return _of_totals(check, sides, list(dict.fromkeys((*keys, *segments))))
    listed = _every_column(check, sides) if check.compared is None else check.compared
    compared = [name for name in dict.fromkeys(here.column(name).name for name in listed) if name not in keys]
    further = (*segments, *(here.column(name).name for name in (*settings.key, *settings.samples.columns)))
    carried, only_ours = [], []
    for name in dict.fromkeys(name for name in further if name not in (*keys, *compared)):
        try:
            carried.append(_pair(sides, name))
        except RuleError:
            only_ours.append(here.column(name))
    return Comparison(
        sides,
        tuple(_pair(sides, name) for name in keys),
        _with_margins([_pair(sides, name) for name in compared], check),
        tuple(carried),
        tuple(only_ours),
    )


def _pair(sides: tuple[Side, Side], name: str) -> Pair:
    here, there = (side.operand(side.context.column(name)) for side in sides)
    return Pair(name, (here, there))


def _every_column(check: ReconcileCheck, sides: tuple[Side, Side]) -> list[str]:
    ours, theirs = (side.context.columns for side in sides)
    ours_by_theirs = {their.casefold(): our for our, their in check.renamed.items()}
    ignored = [ours_by_theirs.get(name.casefold(), name) for name in check.ignored]
    left_out = [ours.get(name) or theirs.find(name) for name in ignored]
    if inner := [value.name for value in left_out if value not in (*ours, *theirs)]:
        raise RuleError(f'ignore takes whole columns, and "{inner[0]}" is inside one. List the others under compare')
    names = {value.name.casefold() for value in left_out}

    def lacking(columns: Columns, other: Columns) -> Iterable[str]:
        if lone := [c.name for c in columns if c.name.casefold() not in names and not other.get(c.name)]:
            yield f"only {columns.table} has " + ", ".join(f'"{name}"' for name in lone)

    if problems := [*lacking(ours, theirs), *lacking(theirs, ours)]:
        raise RuleError(f"{', and '.join(problems)}. Say what to compare with rename, ignore or compare")
    return [column.name for column in ours if column.name.casefold() not in names]


def _with_margins(pairs: Sequence[Pair], check: ReconcileCheck) -> tuple[Pair, ...]:
    def folded(name: str) -> str:
        return "".join(name.split()).casefold() if check.totals else name.casefold()

    margins = {folded(name): margin for name, margin in check.margins.items()}
    for name in check.margins:
        if not any(folded(pair.name) == folded(name) for pair in pairs):
            raise RuleError(f'within: "{name}" is not compared. {did_you_mean(name, [pair.name for pair in pairs])}')
    return tuple(replace(pair, margin=margins.get(folded(pair.name), pair.margin)) for pair in pairs)


def _of_totals(check: ReconcileCheck, sides: tuple[Side, Side], groups: Sequence[str]) -> Comparison:
    names = (*groups, *check.totals)
    here, there = _totalled(sides[HERE], groups, names), _totalled(sides[THERE], groups, names)
    pairs = [_pair((here, there), name) for name in names]
    totals = [replace(pair, margin=_rounding(pair), adds_up=_adds_up(pair)) for pair in pairs[len(groups) :]]
    keys, inputs = tuple(pairs[: len(groups)]), tuple(side.context for side in sides)
    return Comparison((here, there), keys, _with_margins(totals, check), of_totals=True, inputs=inputs)


def _adds_up(total: Pair) -> bool:
    return total.kinds <= set(NUMBERS) and bool(re.search(r"(?i)\b(try_)?(sum|avg|mean)\s*\(", total.name))


def _rounding(total: Pair) -> Margin | None:
    """The gap that is no difference in the data. Floats add up in any order, and quotients are cut at any scale."""
    scale = min((each.value.scale for each in total.operands if each.value.kind is Kind.DECIMAL), default=99)
    is_quotient = total.kinds <= set(NUMBERS) and re.search(r"(?i)/|\b(avg|mean)\s*\(", total.name)
    if is_quotient and scale < 14:  # Spark's have at least four decimals
        return Margin(Decimal("0.6").scaleb(-max(scale, 4)), "number")
    return Margin(Decimal("1e-12"), "share") if is_quotient or Kind.FLOAT in total.kinds else None


def _totalled(side: Side, groups: Sequence[str], names: Sequence[str]) -> Side:
    """The side with a row for each slice and group, whose columns have these names."""
    dialect, rows, keys = side.dialect, side.rows, [side.context.column(name) for name in groups]
    places = [Sql(f"dq__t{index}") for index in range(len(names))]
    shown = (dialect.of_group(dialect.exact(key)) if key.kind is Kind.TEXT else key.sql for key in keys)
    outputs = list(map(named, (*shown, *side.totals), places))
    grouped_by = [*rows.keys, *map(dialect.comparable, keys), *(key.sql for key in keys)]
    query = select([named(rows.slice, SLICE), *outputs], rows.table, group_by=grouped_by)
    described = list(side.engine.describe(query))[1 + len(keys) :]
    if rows.keys and not keys:
        query = _for_every_slice(side, query, select(outputs, rows.table, FALSE), places)
    typed = zip((*keys, *described), places, names, strict=True)
    columns = Columns(side.context.columns.table, [replace(value, sql=at, name=name) for value, at, name in typed])
    return replace(side, rows=Rows(query, rows.slices), context=replace(side.context, columns=columns), options={})


def _for_every_slice(side: Side, totals: Sql, of_no_rows: Sql, places: Sequence[Sql]) -> Sql:
    """A slice with no rows gets the totals of none, as it does in a run of its own."""
    numbers = side.dialect.numbers(side.rows.slices, SLICE)
    found = select([SLICE, *places, Sql("0 AS dq__none")], nested(totals, Sql("dq__totals")))
    every = sql("({}) dq__slices CROSS JOIN ({}) dq__empty", numbers, of_no_rows)
    both = nested(union_all([found, select([SLICE, *places, Sql("1 AS dq__none")], every)]), Sql("dq__both"))
    ranked = select([SLICE, *places, sql("ROW_NUMBER() {} AS dq__rank", over([SLICE], [Sql("dq__none")]))], both)
    return select([SLICE, *places], nested(ranked, Sql("dq__ranked")), Sql("dq__rank = 1"))
