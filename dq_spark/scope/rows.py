"""The rows of one or many runs as a query: time slice, then row filter, then limit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from dq_spark.config.rows import Limit
from dq_spark.scope.bins import Bin
from dq_spark.scope.slicing import Slicer
from dq_spark.sql.columns import Kind, Table, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import STAR, TRUE, Sql, all_of, listed, named, nested, over, select, sql

Level = Literal["limit", "slice", "table"]
"""How much of the scope applies: all of it, all but the limit, or only the row filter."""

MAX_IN_HEAP = 1_000_000
"""So many hashes can be drawn by keeping the first, without sorting them all."""
SLICE = Sql("dq__slice")
SEGMENT_SLICE = Sql("dq__segment")
ROWS = Sql("dq__rows")
EVERY_COLUMN = sql("{}.*", ROWS)
_BIN, _HASH, _TWIN, _DRAW, _COPIES = (Sql(f"dq__{name}") for name in ("bin", "hash", "twin", "draw", "copies"))


@dataclass(frozen=True)
class Rows:
    """A query for the source's columns. With several slices, SLICE numbers the one that each row is in."""

    query: Sql
    slices: int = 1
    segmented: bool = False
    """Whether SEGMENT_SLICE names each row's bin and segment, and takes the place of SLICE."""
    few: bool = False
    """Whether they are known to be so few that Spark may send them to every task."""

    @property
    def table(self) -> Sql:
        return nested(self.query, ROWS)

    @property
    def keys(self) -> tuple[Sql, ...]:
        """What to group by, so that slices stay apart."""
        return (SEGMENT_SLICE,) if self.segmented else (SLICE,) if self.slices > 1 else ()

    @property
    def slice(self) -> Sql:
        return self.keys[0] if self.keys else Sql("0")

    def where(self, condition: Sql) -> Rows:
        return self if condition == TRUE else replace(self, query=select([STAR], self.table, condition))


@dataclass(frozen=True)
class Scope:
    dialect: Dialect
    table: Table
    slicer: Slicer | None
    filter: Sql
    limit: Limit | None
    carried: tuple[Sql, ...] = ()
    """Columns of the relation that are not the source's own."""

    def table_at(self, level: Level) -> Table:
        return self.table.whole if level == "table" and self.table.whole else self.table

    def rows(self, bins: Sequence[Bin], level: Level = "limit", written: bool = False) -> Rows:
        if (own := self.table_at(level)) is not self.table:
            return replace(self, table=own).rows(bins, level, written)
        if written and (texts := self.table.written):
            table = replace(self.table, relation=texts.relation)
            return replace(self, table=table, carried=tuple(text.sql for text in texts.texts.values())).rows(
                bins, level
            )
        source = sql("{} {}", self.table.relation, ROWS)
        if level == "table" or self.slicer is None:
            rows = Rows(select([STAR], source, self.filter))
        else:
            rows = self._sliced(source, self.slicer, bins)
        return self._sampled(rows, self.limit) if self.limit and level == "limit" else rows

    def _sliced(self, source: Sql, slicer: Slicer, bins: Sequence[Bin]) -> Rows:
        where = all_of(slicer.within(bins), self.filter)
        if len(bins) == 1:
            return Rows(select([STAR], source, where))
        operator = slicer.options.operator
        if operator == "=":
            return Rows(select([EVERY_COLUMN, named(slicer.index(bins), SLICE)], source, where), len(bins))
        # A row is in the run of every bin that its own compares with.
        binned = select([EVERY_COLUMN, named(slicer.index(bins), _BIN)], source, where)
        joined = self.dialect.repeated(nested(binned, ROWS), len(bins), SLICE)
        compares = sql("{} {} {}", _BIN, Sql(operator.replace("!=", "<>")), SLICE)
        return Rows(select([*self._columns, SLICE], joined, compares), len(bins))

    def sample_of_distinct(self, rows: Rows, limit: Limit, sizes: Sequence[int]) -> Rows:
        """The limit's rows, in one scan, if no two are equal. `sizes` are those of the slices.

        Only the rows whose draw is low are ranked. Too few of them are left less than once in 10^15 times.
        """
        enough = limit.rows + 8 * math.isqrt(limit.rows) + 64
        highest = (min(2**64 * enough // max(size, 1), 2**64 - 1) - 2**63 for size in sizes)
        cut = sql("GET(ARRAY({}), CAST({} AS INT))", listed(highest), rows.slice)
        hash = self.dialect.row_hash(self.table.columns)
        low = sql("{} <= {}", self._draw(hash, Sql("1"), limit), cut)
        numbered = select([EVERY_COLUMN, named(hash, _HASH), named(1, _TWIN)], rows.table, low)
        return Rows(self._ranked([*self._columns, *rows.keys], numbered, rows, limit), rows.slices)

    def _sampled(self, rows: Rows, limit: Limit) -> Rows:
        """Rank by a hash of the whole row, which no order or partitioning changes. Equal rows are numbered first."""
        hashed = select([EVERY_COLUMN, named(self.dialect.row_hash(self.table.columns), _HASH)], rows.table)
        outputs, keys = [*self._columns, *rows.keys], [*rows.keys, _HASH]
        twin = named(sql("ROW_NUMBER() {}", over(keys, [_HASH])), _TWIN)
        if not self.table.origin.version:
            numbered = select([EVERY_COLUMN, twin], nested(hashed, ROWS))
            return Rows(self._ranked(outputs, numbered, rows, limit), rows.slices)
        # A pinned source reads the same twice, so only the hashes need be ranked.
        drawn = self._drawn(keys, select([*keys, twin], nested(hashed, ROWS)), rows, limit)
        own = [sql("{}_drawn", key) for key in keys]
        copies = select([*map(named, keys, own), named(Sql("COUNT(*)"), _COPIES)], nested(drawn, ROWS), group_by=keys)
        same = all_of(*(sql("{} = {}", *pair) for pair in zip(keys, own, strict=True)))
        found = select(
            [EVERY_COLUMN, _COPIES, twin], sql("{} JOIN ({}) dq__drawn ON {}", nested(hashed, ROWS), copies, same)
        )
        return Rows(select(outputs, nested(found, ROWS), sql("{} <= {}", _TWIN, _COPIES)), rows.slices)

    def _drawn(self, outputs: Sequence[Sql], numbered: Sql, rows: Rows, limit: Limit) -> Sql:
        if rows.keys or limit.rows > MAX_IN_HEAP:
            return self._ranked(outputs, numbered, rows, limit)
        query = sql(
            "{} ORDER BY {}, {}", select(outputs, nested(numbered, ROWS)), self._draw(_HASH, _TWIN, limit), _HASH
        )
        return self.dialect.limit(query, limit.rows)

    def _ranked(self, outputs: Sequence[Sql], numbered: Sql, rows: Rows, limit: Limit) -> Sql:
        rank = sql("ROW_NUMBER() {}", over(rows.keys, [self._draw(_HASH, _TWIN, limit), _HASH]))
        ranked = select([EVERY_COLUMN, named(rank, _DRAW)], nested(numbered, ROWS))
        return select(outputs, nested(ranked, ROWS), sql("{} <= {}", _DRAW, limit.rows))

    def _draw(self, hash: Sql, twin: Sql, limit: Limit) -> Sql:
        return self.dialect.row_hash(
            [Value(part, Kind.INTEGER) for part in (hash, twin, self.dialect.number(limit.seed))]
        )

    @property
    def _columns(self) -> list[Sql]:
        return [*(column.sql for column in self.table.columns), *self.carried]
