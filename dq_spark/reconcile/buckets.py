"""Checksums by bucket, where a side is in a database. Each engine sums its own, and the driver compares them.

A row's checksum covers its key, so two sides that put a key in different buckets only get both buckets fetched.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from dq_spark.reconcile.checksums import checksum, new_mark
from dq_spark.reconcile.comparison import Comparison
from dq_spark.reconcile.pairs import Which
from dq_spark.reconcile.suspects import MAX_RANGES, in_bitmap
from dq_spark.scope.rows import SLICE
from dq_spark.sql.columns import Kind, Value
from dq_spark.sql.fragment import FALSE, STAR, TRUE, Sql, all_of, any_of, named, nested, select, sql

Bucket = tuple[int, int]
"""The number of a slice, and of a bucket in it."""

_BUCKET, _HASH = Sql("dq__bucket"), Sql("dq__hash")


@dataclass(frozen=True)
class Buckets:
    """An integer key is dealt out in blocks, which indexes and files' statistics can find. Any other by its hash."""

    comparison: Comparison
    count: int
    """In each slice. Negative keys have as many again."""
    block: int = 1
    ends: tuple[int, int] | None = None
    """The least and the greatest integer key of one side."""
    mark: str = field(default_factory=new_mark)

    def sums(self, which: Which, where: Sql = TRUE) -> Sql:
        """For each bucket, its slice, its number, its rows, and as text the sum of their checksums."""
        side = self.comparison.sides[which]
        dialect = side.dialect
        hash = checksum(self.comparison.checked, which, self.mark)
        outputs = [named(side.rows.slice, SLICE), named(self._number(which), _BUCKET), named(hash, _HASH)]
        hashed = nested(select(outputs, side.rows.table, where), Sql("dq__hashed"))
        total = dialect.portable(Value(dialect.sum_of_checksums(_HASH), Kind.DECIMAL, "decimal(38,0)"))
        totals = [named(dialect.count(STAR), Sql("dq__m0")), named(total, Sql("dq__m1"))]
        return select([SLICE, _BUCKET, *totals], hashed, group_by=[SLICE, _BUCKET])

    def with_repeats(self, which: Which) -> Sql:
        """The buckets in which a key is repeated. Checksums are equal where both sides repeat it alike."""
        side, number = self.comparison.sides[which], self._number(which)
        outputs = [named(side.rows.slice, SLICE), named(sql("MIN({})", number), _BUCKET)]
        return select([SLICE, _BUCKET], self.comparison.repeated(which, outputs), group_by=[SLICE, _BUCKET])

    def among(self, which: Which, buckets: Collection[Bucket]) -> Sql:
        """The condition for a side's rows in these buckets."""
        side, step = self.comparison.sides[which], 2 * self.count
        number = self._number(which)
        number = sql("{} * {} + {}", side.rows.slice, step, number) if side.rows.keys else number
        numbers = sorted(slice * step + bucket for slice, bucket in buckets)
        if not numbers:
            return FALSE
        if side.in_database:
            is_listed = side.dialect.among(number, list(map(side.dialect.number, numbers)))
        else:
            words = [0] * ((numbers[-1] - numbers[0]) // 64 + 1)
            for each in numbers:
                words[(each - numbers[0]) // 64] |= 1 << (each - numbers[0]) % 64
            place = sql("({} - ({}))", number, numbers[0])
            is_listed = in_bitmap(words, sql("SHIFTRIGHT({}, 6)", place), place)
        return all_of(self._near(which, {n for _, n in buckets}), is_listed)

    def _near(self, which: Which, numbers: Collection[int]) -> Sql:
        """Ranges of the bare key that hold all rows of the buckets with these numbers."""
        if self.ends is None or self.ends[0] < 0:
            return TRUE
        (low, high), key, block = self.ends, self.comparison.keys[0].operands[which].value.sql, self.block
        first, last = low // block, high // block
        stretches = list(_stretches(sorted(number for number in numbers if number >= 0)))
        if max((last - first) // self.count, len(stretches)) > MAX_RANGES:
            return TRUE
        laps = range(first - first % self.count, last + 1, self.count)
        ranges = [(lap + a, lap + b) for lap in laps for a, b in stretches if lap + b >= first and lap + a <= last]
        if len(ranges) > MAX_RANGES:
            return TRUE
        inside = (sql("{} BETWEEN {} AND {}", key, a * block, min((b + 1) * block - 1, high)) for a, b in ranges)
        return any_of(sql("{0} IS NULL OR {0} < {1} OR {0} > {2}", key, low, high), *inside)

    def _number(self, which: Which) -> Sql:
        comparison, dialect = self.comparison, self.comparison.sides[which].dialect
        if comparison.is_numbered:
            spread = dialect.divide(
                dialect.cast(comparison.keys[0].operands[which].value.sql, dialect.BIGINT), self.block
            )
        else:
            spread = checksum(comparison.keys, which, self.mark)
        return sql("COALESCE(MOD({}, {}), 0)", spread, self.count)


def _stretches(numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first and the last of each run of consecutive numbers."""
    start = 0
    for index, number in enumerate(numbers):
        if index + 1 == len(numbers) or numbers[index + 1] != number + 1:
            yield numbers[start], number
            start = index + 1
