"""Finding the rows in which two sides may differ, so that only those need be fetched."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dq_spark.errors import RuleError
from dq_spark.plan.duplicates import Key, proven_unique
from dq_spark.plan.measures import scanned
from dq_spark.plan.measuring import Measurer
from dq_spark.reconcile.buckets import Bucket, Buckets
from dq_spark.reconcile.checksums import has_checksums
from dq_spark.reconcile.comparison import Comparison
from dq_spark.reconcile.pairs import BOTH, HERE, THERE, Which
from dq_spark.reconcile.suspects import Suspect, Words, bitmap_of
from dq_spark.sql.fragment import TRUE, Sql, named, select, sql

MIN_ROWS = 5_000
"""Fewer rows of a database are simply fetched."""
MIN_ROWS_ON_SPARK = 100_000
BUCKET_ROWS = 16
MAX_BUCKETS = 8_191
"""In all slices together. The driver holds a line for each, whatever the number of rows."""
BITS_FOR_AN_INTEGER = 8
"""For each row, on Spark. Keys with gaps between them then still have a bit each. Hashed keys get one, and share it."""
MAX_SHARE = 0.6
"""If more of the rows may differ, all are fetched."""
TRIAL_ROWS = 300_000
"""From this size a few buckets are tried first, which spares a database the checksums of the rest if most differ."""
FEW_ROWS = 500_000

Sums = dict[Bucket, tuple[int, str]]
AtOnce = Callable[[Sequence[Callable[[], Any]]], list[Any]]


@dataclass(frozen=True)
class Narrowed:
    where: tuple[Sql, Sql] = (TRUE, TRUE)
    """For each side, the rows that may differ."""
    our_rows: Mapping[int, int] = field(default_factory=dict)
    """By slice, if some are left out. Each of those is a key that matches."""
    few: bool = False


def narrow(comparison: Comparison, size: int, at_once: AtOnce) -> Narrowed:
    """`size` is roughly how many rows a side has."""
    everything = Narrowed(few=size <= FEW_ROWS or comparison.of_totals)
    is_small = size < (MIN_ROWS_ON_SPARK if comparison.on_spark else MIN_ROWS)
    if is_small or comparison.of_totals or not has_checksums(comparison):
        return everything
    try:
        narrowed = _on_spark(comparison, size) if comparison.on_spark else _by_buckets(comparison, size, at_once)
    except RuleError:  # such as a server without SHA-256. If a value is at fault, the join says so
        return everything
    return narrowed or everything


def _on_spark(comparison: Comparison, size: int) -> Narrowed | None:
    """None if most rows are suspect."""
    ours = comparison.sides[HERE]
    wanted = size * (BITS_FOR_AN_INTEGER if comparison.is_numbered else 1)
    words = Words(comparison, wanted // (64 * ours.rows.slices) | 1)
    found = ours.engine.fetch(words.compared())
    slices = [row[:3] for row in found if row[0] is not None]
    suspects = [Suspect(*row[3:]) for row in found if row[3] is not None]
    if any(rows > bits for _, rows, bits in slices) and not _is_proven_unique(comparison, HERE, size):
        suspects += map(Suspect._make, ours.engine.fetch(words.repeated()))
    bitmap = bitmap_of(suspects, size)
    if sum(map(int.bit_count, bitmap)) > MAX_SHARE * 64 * len(bitmap):
        return None
    where = words.among(HERE, suspects, bitmap), words.among(THERE, suspects, bitmap)
    most_fetched = size * sum(map(bool, bitmap)) / len(bitmap)
    return Narrowed(where, {slice: rows for slice, rows, _ in slices}, most_fetched <= FEW_ROWS)


def _by_buckets(comparison: Comparison, size: int, at_once: AtOnce) -> Narrowed | None:
    """None if most rows are in buckets that differ."""
    nearest = THERE if comparison.sides[HERE].in_database else HERE
    buckets = _buckets(comparison, nearest, size)
    if size >= TRIAL_ROWS:
        trial = _trial(buckets)
        here, there = at_once([partial(_sums, buckets, which, buckets.among(which, trial)) for which in BOTH])
        if _rows(here, there, _unequal(here, there)) > MAX_SHARE * _rows(here, there, set(trial)):
            return None
    sums = [partial(_sums, buckets, which, TRUE) for which in BOTH]
    here, there, repeats = at_once([*sums, partial(_repeats, buckets, nearest, size)])
    differing = _unequal(here, there) | repeats
    if (fetched := _rows(here, there, differing)) > MAX_SHARE * _rows(here, there, {*here, *there}):
        return None
    our_rows = Counter[int]()
    for (slice, _), (rows, _) in here.items():
        our_rows[slice] += rows
    where = buckets.among(HERE, differing), buckets.among(THERE, differing)
    return Narrowed(where, our_rows, fetched <= 2 * FEW_ROWS)


def _buckets(comparison: Comparison, which: Which, size: int) -> Buckets:
    ends = _ends(comparison, which)
    total = min(MAX_BUCKETS, max(1, round(size / BUCKET_ROWS)))
    span = min(ends[1] - ends[0] + 1, 8 * size) if ends else size  # outliers must not put all other keys in one block
    return Buckets(comparison, (total // comparison.sides[which].rows.slices) | 1, max(1, -(-span // total)), ends)


def _ends(comparison: Comparison, which: Which) -> tuple[int, int] | None:
    if not comparison.is_numbered:
        return None
    side = comparison.sides[which]
    ends = [sql(end, comparison.keys[0].operands[which].value.sql) for end in ("MIN({})", "MAX({})")]
    if side.in_database:  # whose driver may not know the key's type
        ends = [side.dialect.cast(end, side.dialect.BIGINT) for end in ends]
    outputs = [named(end, Sql(f"dq__m{index}")) for index, end in enumerate(ends)]
    low, high = side.engine.fetch(select(outputs, side.rows.table))[0]
    return None if low is None else (int(low), int(high))


def _trial(buckets: Buckets) -> list[Bucket]:
    """Eight stretches of eight buckets, spread over the slices."""
    slices = buckets.comparison.sides[HERE].rows.slices
    places = (slices * buckets.count * (2 * stretch + 1) // 16 + step for stretch in range(8) for step in range(8))
    return [divmod(place, buckets.count) for place in places]


def _sums(buckets: Buckets, which: Which, where: Sql) -> Sums:
    found = buckets.comparison.sides[which].engine.fetch(buckets.sums(which, where))
    return {(int(slice), int(number)): (int(rows), total) for slice, number, rows, total in found}


def _repeats(buckets: Buckets, which: Which, size: int) -> set[Bucket]:
    """One side is enough: where only the other repeats a key, the checksums differ."""
    if _is_proven_unique(buckets.comparison, which, size):
        return set()
    found = buckets.comparison.sides[which].engine.fetch(buckets.with_repeats(which))
    return {(int(slice), int(number)) for slice, number in found}


def _is_proven_unique(comparison: Comparison, which: Which, size: int) -> bool:
    side = comparison.sides[which]
    measurer = Measurer(side.engine, scanned(side.rows, {"rows": side.dialect.count_if(TRUE)}))
    return bool(proven_unique([Key(side.rows, tuple(comparison.identity(which)), size)], measurer))


def _unequal(here: Sums, there: Sums) -> set[Bucket]:
    return {at for at in here.keys() | there.keys() if here.get(at) != there.get(at) or here[at][1] is None}


def _rows(here: Sums, there: Sums, buckets: set[Bucket]) -> int:
    """Of both sides."""
    return sum(sums[at][0] for sums in (here, there) for at in buckets & sums.keys())
