"""A row's values as one number, which its own engine works out.

Equal values may get different numbers, which only has their rows fetched. Different values must not get the same.
"""

from __future__ import annotations

import math
import secrets
from collections.abc import Sequence

from dq_spark.reconcile.comparison import Comparison
from dq_spark.reconcile.pairs import Operand, Pair, Which, without_trailing_zeros
from dq_spark.sql.columns import TIMES, Kind, Value
from dq_spark.sql.dialects.spark import Spark
from dq_spark.sql.fragment import Sql, flag, listed, sql, when

_MAX_ARGUMENTS = 90
"""PostgreSQL's functions take up to 100."""
_spark = Spark()


def has_checksums(comparison: Comparison) -> bool:
    """Whether both engines can give every value the same form. Decimals round to doubles each in their own way."""
    mixed = any(Kind.FLOAT in pair.kinds and len(pair.kinds) > 1 for pair in comparison.checked)
    return comparison.on_spark or (all(side.dialect.has_exact_text for side in comparison.sides) and not mixed)


def spark_hash(comparison: Comparison, which: Which) -> Sql:
    """64 bits, for two sides on Spark."""
    values = [part for pair in comparison.checked for part in pair.own_identity(which)]
    parts = [_spark.portable(value) if value.kind is Kind.OTHER else value.sql for value in values]
    # A nested value's own hash skips nulls, and its text rounds times, so it takes both.
    parts += [value.sql for value in values if value.kind is Kind.OTHER]
    # XXHASH64 skips nulls, so a bit for each value says which they are.
    bits = [sql("{} * {}L", flag(sql("{} IS NULL", value.sql)), 2 ** (n % 32)) for n, value in enumerate(values)]
    nulls = (listed(bits[start : start + 32], " + ") for start in range(0, len(bits), 32))
    return sql("XXHASH64({})", listed([*parts, *nulls]))


def new_mark() -> str:
    """What stands between a row's values, and for a null. It is drawn after the data was written, so none holds it."""
    return secrets.token_urlsafe(5)


def checksum(pairs: Sequence[Pair], which: Which, mark: str) -> Sql:
    """60 bits, the same on every engine that has checksums."""
    dialect = pairs[0].operands[which].dialect
    null, lost, between = map(dialect.text, (f"~{mark}", f"?{which}{mark}", f"|{mark}"))
    texts = []
    for pair in pairs:
        operand = pair.operands[which]
        # A value with no text, such as one too long to be made, gets what the other side never writes.
        otherwise = sql("CASE WHEN {} IS NULL THEN {} ELSE {} END", operand.value.sql, null, lost)
        texts.append(sql("COALESCE({}, {})", _text(pair, operand), otherwise))
    while len(texts) > 1:
        parts = (listed(texts[start : start + _MAX_ARGUMENTS]) for start in range(0, len(texts), _MAX_ARGUMENTS))
        texts = [sql("COALESCE(CONCAT_WS({}, {}), {})", between, part, lost) for part in parts]
    return dialect.checksum(texts[0])


def _text(pair: Pair, operand: Operand) -> Sql:
    dialect, value = operand.dialect, operand.value
    if value.kind in (Kind.TEXT, Kind.OTHER):
        return dialect.exact(value if value.kind is Kind.TEXT else Value(dialect.portable(value), Kind.TEXT))
    if value.kind is Kind.FLOAT:
        return _of_float(operand)
    if value.kind is Kind.BOOLEAN:
        return sql("CASE WHEN {0} THEN '1' WHEN NOT {0} THEN '0' END", value.sql)
    if pair.kinds == {Kind.DATE}:
        return dialect.cast(dialect.epoch_days(value.sql), dialect.TEXT)
    text = dialect.portable(value)
    if value.kind in TIMES:
        return (
            dialect.concat(text, dialect.text(" 00:00:00")) if value.kind is Kind.DATE else without_trailing_zeros(text)
        )
    # Where a database leaves the scale open, Spark reports 38 digits.
    scales_vary = len({each.value.scale for each in pair.operands}) > 1
    scales_vary |= any(each.value.type.startswith("decimal(38") for each in pair.operands)
    return without_trailing_zeros(text) if value.kind is Kind.DECIMAL and scales_vary else text


def _of_float(operand: Operand) -> Sql:
    """Exactly, as a whole number and a power of two, since each engine prints floats in its own way."""
    dialect = operand.dialect
    number, constant = dialect.cast(operand.value.sql, dialect.DOUBLE), dialect.floating
    # The offset keeps round numbers from the edge, where two engines' logarithms could fall on either side.
    power = sql("FLOOR(LN(ABS({})) * {} + {})", number, constant(1 / math.log(2)), constant(0.3))
    whole = sql("{} * POWER({}, 53 - {})", number, constant(2), power)
    texts = [dialect.cast(dialect.cast(part, dialect.BIGINT), dialect.TEXT) for part in (whole, power)]
    is_ordinary = sql("ABS({}) BETWEEN {} AND {}", number, constant(1e-280), constant(1e280))
    special = [(sql("{} = 0", number), "0"), (dialect.is_nan(operand.value), "nan")]
    arms = [sql("WHEN {} THEN {}", test, dialect.text(word)) for test, word in special]
    return sql(
        "CASE {} ELSE {} END", listed(arms, " "), when(is_ordinary, dialect.concat(texts[0], Sql("'p'"), texts[1]))
    )
