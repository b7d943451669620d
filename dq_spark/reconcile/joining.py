"""Spark SQL that matches the two sides by key. Each side is a relation with the columns of `Comparison.query`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dq_spark.reconcile.comparison import Comparison, place
from dq_spark.reconcile.pairs import BOTH, HERE, THERE, Which
from dq_spark.rules.checks import key_names
from dq_spark.scope.rows import SLICE
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.dialects.spark import Spark
from dq_spark.sql.fragment import (
    NULL,
    Sql,
    all_of,
    any_of,
    listed,
    named,
    nested,
    over,
    select,
    sql,
    union_all,
    when,
)

DIFFERENCES = ("only_here", "only_there", "changed", "repeated")
DIFFERENCE = Sql("dq__difference")
DIFFERS = sql("{} IS NOT NULL", DIFFERENCE)
OUR_ROWS = Sql("dq__our_rows")
"""How many rows we have with the key."""
SIDE_NAMES = ("here", "there")
_ROW = (Sql("dq__here"), Sql("dq__there"))
_SIDE = Sql("dq__side")
_spark = Spark()


def changed(index: int) -> Sql:
    """The column that says whether a compared one differs."""
    return Sql(f"dq__changed{index}")


@dataclass(frozen=True)
class Join:
    comparison: Comparison

    def matched(self, relations: Sequence[Sql]) -> Sql:
        """A row for each slice and key, with the kind of difference, and both sides' rows where there is one.

        The sides are sorted together, ours first, and each row looks at its neighbours. A join would multiply the rows
        of a repeated key.
        """
        names = key_names(len(self._identity(HERE)))
        stacked = union_all(self._stacked(which, relations[which], names) for which in BOTH)
        window = over([SLICE, *names], [_SIDE])
        looks = {"number": "ROW_NUMBER()", "next": "LEAD({side})", "after": "LEAD({side}, 2)"}
        neighbours = [sql(f"{look} {{}} AS dq__{name}", window, side=_SIDE) for name, look in looks.items()]
        theirs = named(sql("COALESCE({0}, LEAD({0}) {1})", _ROW[THERE], window), _ROW[THERE])
        beside = select([SLICE, _SIDE, _ROW[HERE], theirs, *neighbours], nested(stacked, Sql("dq__stacked")))
        # A key's last row of ours stands for it, or else its first of theirs.
        stands = sql("IF({} = 0, dq__next IS DISTINCT FROM 0, dq__number = 1)", _SIDE)
        repeats = sql("dq__number > 1 OR IF({} = 0, dq__after, dq__next) IS NOT NULL", _SIDE)
        kind = sql(
            "CASE WHEN {} THEN 'repeated' WHEN {} = 1 THEN 'only_there' WHEN dq__next IS NULL THEN 'only_here' "
            "WHEN {} THEN 'changed' END",
            *(repeats, _SIDE, any_of(*self._changes)),
        )
        ours = named(sql("IF({} = 0, dq__number, 0)", _SIDE), OUR_ROWS)
        judged = select([SLICE, named(kind, DIFFERENCE), ours, *_ROW], nested(beside, Sql("dq__beside")), stands)
        if self.comparison.of_totals:
            return judged
        kept = (named(when(DIFFERS, row), row) for row in _ROW)
        return select([SLICE, DIFFERENCE, OUR_ROWS, *kept], nested(judged, Sql("dq__judged")))

    def laid_out(self, matched: Sql) -> Sql:
        """The rows of `matched`, with the `columns`, the `shown` values, the `changed` flags and `OUR_ROWS`."""
        has_ours = sql("{} IS NOT NULL", _ROW[HERE])
        merged = [
            sql("IF({}, {}, {})", has_ours, *(pair.common(which, _field(which, index)).sql for which in BOTH))
            for index, pair in enumerate(self.comparison.pairs)
        ]
        merged += [_field(HERE, len(merged) + index) for index in range(len(self.comparison.only_ours))]
        flags = [all_of(sql("{} <=> 'changed'", DIFFERENCE), change) for change in self._changes]
        typed = (value.sql for value in self._typed)
        outputs = map(named, (*merged, *typed, *flags, OUR_ROWS), self._outputs)
        return select([SLICE, DIFFERENCE, *outputs], nested(matched, Sql("dq__matched")))

    def per_key(self, matched: Sql, which: Which, relation: Sql) -> Sql:
        """As `laid_out`, for every key: those that differ, and the rest of a side's whole `relation`."""
        differing = select([Sql("*")], nested(matched, Sql("dq__all")), DIFFERS)
        pairs, names = self.comparison.pairs, key_names(len(self._identity(which)))
        parts = zip(*(self._identity(side, inside=True) for side in BOTH), strict=True)
        keys = map(named, (sql("IF({} IS NULL, {}, {})", _ROW[HERE], their, our) for our, their in parts), names)
        listing = select([named(SLICE, Sql("dq__of")), *keys], nested(differing, Sql("dq__differing")))
        same = all_of(sql("{} = dq__of", SLICE), *map(_spark.same, self._identity(which), names))
        values = [pair.common(which, place(index)).sql for index, pair in enumerate(pairs)]
        values += [place(len(pairs) + index) for index in range(len(self.comparison.only_ours))]
        rest = select(
            [SLICE, NULL, *values, *[NULL] * (len(self._outputs) - len(values))],
            sql("{} dq__whole LEFT ANTI JOIN ({}) dq__keys ON {}", relation, listing, same),
        )
        return union_all([self.laid_out(differing), rest])

    @cached_property
    def columns(self) -> list[Value]:
        """Each column under its own name: our value, or theirs for a key that only they have."""
        values = [*(pair.common(HERE, NULL) for pair in self.comparison.pairs), *self.comparison.only_ours]
        return [value.at(_spark.quote(value.name)) for value in values]

    @cached_property
    def shown(self) -> list[Value]:
        """For each compared column, our value and then theirs."""
        return [value.at(Sql(f"dq__shown{index}")) for index, value in enumerate(self._typed)]

    @property
    def sampled(self) -> tuple[Value, ...]:
        """What a sample holds besides the key."""
        names = (when(changed(index), _spark.text(pair.name)) for index, pair in enumerate(self.comparison.compared))
        differing = sql("CONCAT_WS({})", listed([Sql("','"), *names]))
        return (
            Value(DIFFERENCE, Kind.TEXT, "string", "difference"),
            *self.shown,
            Value(differing, Kind.TEXT, "string", "differing"),
        )

    @property
    def _outputs(self) -> list[Sql]:
        flags = map(changed, range(len(self.comparison.compared)))
        return [*(value.sql for value in (*self.columns, *self.shown)), *flags, OUR_ROWS]

    @property
    def _typed(self) -> list[Value]:
        return [
            replace(pair.operands[which].typed(_field(which, index)), name=f"{SIDE_NAMES[which]}.{pair.name}")
            for index, pair in enumerate(self.comparison.compared, len(self.comparison.keys))
            for which in BOTH
        ]

    @property
    def _changes(self) -> list[Sql]:
        compared = enumerate(self.comparison.compared, len(self.comparison.keys))
        return [pair.differs(_field(HERE, index), _field(THERE, index)) for index, pair in compared]

    def _identity(self, which: Which, inside: bool = False) -> list[Sql]:
        """That of the key, in a side's relation, or `inside` its row as `matched` has it."""
        return [
            part.sql
            for index, key in enumerate(self.comparison.keys)
            for part in key.identity(which, _field(which, index) if inside else place(index))
        ]

    def _stacked(self, which: Which, relation: Sql, names: Sequence[Sql]) -> Sql:
        own = sql("STRUCT({})", listed(map(place, range(len(self.comparison.sent(which))))))
        rows = (named(own if side == which else NULL, _ROW[side]) for side in BOTH)
        keys = map(named, self._identity(which), names)
        return select([SLICE, *keys, named(which, _SIDE), *rows], sql("{} dq__sent", relation))


def _field(which: Which, index: int) -> Sql:
    return sql("{}.{}", _ROW[which], place(index))
