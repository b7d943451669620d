"""Finding the keys that may differ between two sides on Spark, in one scan of both.

Keys are dealt into words of 64 bits, an integer key by its value and any other by its hash. In each word, our rows'
hashes are added and theirs subtracted, once as they are and once times the number of their bit. If the sides match,
both sums are 0. If one key differs, their quotient is its bit. Otherwise the whole word is suspect.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dq_spark.reconcile.checksums import spark_hash
from dq_spark.reconcile.comparison import Comparison
from dq_spark.reconcile.pairs import BOTH, HERE, Which
from dq_spark.scope.rows import SLICE
from dq_spark.sql.fragment import FALSE, Sql, all_of, any_of, listed, named, nested, select, sql, union_all

MAX_RANGES = 100
MAX_WORDS = 2**16
"""That the driver holds, whatever the number of rows. Further ones share a place with these."""
_NEAR = 4096
"""Keys this close are as a rule in the same page of a file."""
_WORD, _KEY, _BITS, _PLACE = Sql("dq__word"), Sql("dq__key"), Sql("dq__bits"), Sql("dq__place")
_ALL = 2**64 - 1


class Suspect(NamedTuple):
    place: int
    bits: int
    low: int
    high: int
    """The ends of its keys, if they are integers."""


@dataclass(frozen=True)
class Words:
    comparison: Comparison
    count: int
    """In each slice."""

    def compared(self) -> Sql:
        """A row for each slice, with our rows and the bits that they set, and then the fields of each `Suspect`.

        A key that both sides repeat alike cancels out. There is none if there are as many bits as rows.
        """
        bit = sql("CAST({} & 63 AS INT)", _KEY)
        sums = [
            sql("TRY_SUM(dq__hash) AS dq__sum, TRY_SUM(dq__hash * {}) AS dq__times", bit),
            sql("SUM(dq__ours) AS dq__rows, BIT_COUNT(BIT_OR(SHIFTLEFT(dq__ours, {}))) AS dq__set", bit),
            sql("MIN({0}) AS dq__low, MAX({0}) AS dq__high", _KEY),
        ]
        both = nested(union_all(map(self._hashed, BOTH)), Sql("dq__both"))
        summed = nested(select([SLICE, _WORD, *sums], both, group_by=[SLICE, _WORD]), Sql("dq__summed"))
        quotient = Sql("dq__times DIV dq__sum")
        bits = sql(
            "CASE WHEN dq__sum = 0 THEN IF(dq__times = 0, 0L, -1L) "
            "WHEN dq__times % dq__sum = 0 AND {0} BETWEEN 0 AND 63 THEN SHIFTLEFT(1L, CAST({0} AS INT)) ELSE -1L END",
            quotient,
        )
        place = sql("IF({} = 0, NULL, {} % {})", bits, _WORD, MAX_WORDS)
        judged = nested(select([Sql("*"), named(bits, _BITS), named(place, _PLACE)], summed), Sql("dq__judged"))
        totals = sql("SUM(dq__rows), SUM(dq__set), {}, BIT_OR({}), MIN(dq__low), MAX(dq__high)", _PLACE, _BITS)
        return select([SLICE, totals], judged, group_by=[sql("GROUPING SETS (({}), ({}))", SLICE, _PLACE)])

    def repeated(self) -> Sql:
        """The fields of each `Suspect` in which we repeat a key."""
        outputs = [named(sql("MIN({})", self._word(HERE)), _WORD), named(sql("MIN({})", self._key(HERE)), _KEY)]
        place = sql("{} % {}", _WORD, MAX_WORDS)
        totals = sql("BIT_OR(SHIFTLEFT(1L, CAST({0} & 63 AS INT))), MIN({0}), MAX({0})", _KEY)
        return select([place, totals], self.comparison.repeated(HERE, outputs), group_by=[place])

    def among(self, which: Which, suspects: Sequence[Suspect], bitmap: Sequence[int]) -> Sql:
        """The condition for a side's rows that are suspect. It holds for some others too, alike on both sides."""
        if not suspects:
            return FALSE
        is_set = in_bitmap(bitmap, sql("{} & {}", self._word(which), len(bitmap) - 1), self._key(which))
        ranges, key = list(_ranges(suspects)), self.comparison.keys[0].operands[which].value.sql
        if not self.comparison.is_numbered or len(ranges) > MAX_RANGES:
            return is_set
        return all_of(any_of(sql("{} IS NULL", key), *(sql("{} BETWEEN {} AND {}", key, *r) for r in ranges)), is_set)

    def _hashed(self, which: Which) -> Sql:
        rows = self.comparison.sides[which].rows
        # With 50 bits, a word's sums fit in 64.
        hash = sql("SHIFTRIGHTUNSIGNED({}, 14)", spark_hash(self.comparison, which))
        outputs = [named(rows.slice, SLICE), named(self._word(which), _WORD), named(self._key(which), _KEY)]
        outputs += [named(hash if which == HERE else sql("-{}", hash), Sql("dq__hash"))]
        return select([*outputs, sql("{}L AS dq__ours", int(which == HERE))], rows.table)

    def _key(self, which: Which) -> Sql:
        """Equal for equal keys, and seldom for others."""
        parts = listed(value.sql for value in self.comparison.identity(which))
        return sql("COALESCE(CAST({} AS BIGINT), 0)" if self.comparison.is_numbered else "XXHASH64({})", parts)

    def _word(self, which: Which) -> Sql:
        rows, word = self.comparison.sides[which].rows, sql("PMOD(SHIFTRIGHT({}, 6), {})", self._key(which), self.count)
        return sql("({} * {}L + {})", rows.slice, self.count, word) if rows.keys else word


def bitmap_of(suspects: Sequence[Suspect], rows: int) -> list[int]:
    """As few words as keep most other rows out, since a long constant plans slowly."""
    words = [0] * min(MAX_WORDS, 1 << max(2 * len(suspects), rows // 256, 1024).bit_length())
    for each in suspects:
        words[each.place % len(words)] |= each.bits & _ALL
    return words


def in_bitmap(words: Iterable[int], word: Sql, bit: Sql) -> Sql:
    """Whether a bit is set, by its lowest six. For Spark, where a long list for IN plans slowly."""
    signed = ",".join(str(each - (each >> 63 << 64)) for each in words)
    bitmap = sql("CAST(SPLIT('{}', ',') AS ARRAY<BIGINT>)", Sql(signed))
    return sql("BIT_GET(GET({}, CAST({} AS INT)), CAST({} & 63 AS INT)) = 1", bitmap, word, bit)


def _ranges(suspects: Sequence[Suspect]) -> Iterator[tuple[int, int]]:
    """Of keys, which files' statistics can find."""
    (low, high), *others = sorted((each.low, each.high) for each in suspects)
    for start, end in others:
        if start > high + _NEAR:
            yield low, high
            low = start
        high = max(high, end)
    yield low, high
