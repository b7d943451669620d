"""A column of both sides, and what it means on Spark for its two values to be the same."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from dq_spark.errors import RuleError
from dq_spark.rules.checks import Margin
from dq_spark.sql.columns import NUMBERS, TIMES, Kind, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.dialects.spark import Spark
from dq_spark.sql.fragment import FALSE, Sql, all_of, any_of, listed, negate, sql, when

Which = Literal[0, 1]
HERE: Which = 0
THERE: Which = 1
BOTH = (HERE, THERE)

MAX_DIGITS = 38
NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_WHOLE_DOUBLES = 2**53
"""Beyond it, several integers have the same double."""
_spark = Spark()


@dataclass(frozen=True)
class Operand:
    """One side's column, as its own engine knows it."""

    value: Value
    dialect: Dialect
    in_database: bool

    @property
    def crosses_as_text(self) -> bool:
        """A database's decimal may be NaN, or have more digits than Spark's."""
        return self.in_database and self.value.kind in (Kind.DECIMAL, Kind.OTHER)

    @property
    def sent(self) -> Value:
        """What its engine hands to Spark."""
        value = self.value
        return Value(self.dialect.portable(value), Kind.TEXT, "string", value.name) if self.crosses_as_text else value

    def typed(self, received: Sql) -> Value:
        """On Spark, in its own type."""
        value = self.value
        if not self.crosses_as_text:
            return value.at(received)
        if value.kind is Kind.OTHER:
            return Value(received, Kind.TEXT, "string", value.name)
        return value.at(_spark.convert(received, Sql(value.type)))


@dataclass(frozen=True)
class Pair:
    """The methods take each side's value as Spark has received it."""

    name: str
    operands: tuple[Operand, Operand]
    margin: Margin | None = None
    adds_up: bool = False
    """Whether it is a sum or a mean, in which one NaN or infinity hides every other row."""

    def __post_init__(self) -> None:
        here, there = (operand.value for operand in self.operands)
        if not self._is_comparable:
            hint = "Cast one side in a query, or leave the column out"
            hint += ", or list its fields under compare" if here.fields else ""
            raise RuleError(f'"{self.name}" cannot be compared: it is {here.type} here and {there.type} there. {hint}')
        if self.margin and not self.kinds <= set(TIMES if self.margin.unit == "seconds" else NUMBERS):
            wanted = "a time such as 2s" if self.kinds <= set(TIMES) else "a number or a share"
            problem = f"takes {wanted}" if here.kind in (*NUMBERS, *TIMES) else "has no gaps to measure"
            raise RuleError(f'within: "{self.name}" is a {here.type}, which {problem}')

    @property
    def kinds(self) -> set[Kind]:
        return {operand.value.kind for operand in self.operands}

    @property
    def _is_comparable(self) -> bool:
        here, there = self.operands
        if Kind.OTHER not in self.kinds:
            alike = (NUMBERS, TIMES, (Kind.INTEGER, Kind.BOOLEAN))  # some databases keep booleans as integers
            return len(self.kinds) == 1 or any(self.kinds <= set(kinds) for kinds in alike)
        if here.value.type != there.value.type or type(here.dialect) is not type(there.dialect):
            return False
        if here.in_database:
            return here.dialect.has_exact_text
        return not any(part in here.value.type.removeprefix("map") for part in ("map<", "variant"))

    def common(self, which: Which, received: Sql) -> Value:
        """The value in a type that both sides share, so that no engine's own coercion decides."""
        kinds, value = self.kinds, self.operands[which].typed(received)
        types = {operand.value.type for operand in self.operands}
        if Kind.FLOAT in kinds:
            return Value(_spark.convert(received, _spark.DOUBLE), Kind.FLOAT, "double", self.name)
        if Kind.DECIMAL in kinds:
            type = f"decimal({min(self._digits, MAX_DIGITS)},{self._scale})"
            return Value(_spark.convert(received, Sql(type)), Kind.DECIMAL, type, self.name)
        if Kind.INTEGER in kinds and len(types) > 1:
            return Value(_spark.cast(received, _spark.BIGINT), Kind.INTEGER, "bigint", self.name)
        if len(kinds) > 1:
            return Value(_local_time(value), Kind.LOCAL_TIME, "timestamp_ntz", self.name)
        type = "string" if value.kind is Kind.TEXT else value.type
        return Value(_spark.exact(value), value.kind, type, self.name, value.fields)

    def identity(self, which: Which, received: Sql) -> list[Value]:
        """Values that are all equal on both sides exactly when the two are the same."""
        common = self.common(which, received)
        if common.type.startswith("map"):
            return [Value(sql("ARRAY_SORT(MAP_ENTRIES({}))", common.sql), Kind.OTHER, f"array<{common.type}>")]
        if Kind.FLOAT in self.kinds and len(self.kinds) > 1:
            whole = _spark.convert(self.operands[which].typed(received).sql, _spark.BIGINT)
            return [common, Value(when(sql("ABS({}) >= {}", common.sql, _WHOLE_DOUBLES), whole), Kind.INTEGER)]
        may_not_fit = self._digits > MAX_DIGITS or any(operand.crosses_as_text for operand in self.operands)
        if common.kind is Kind.DECIMAL and may_not_fit:
            return [common, Value(self._unfitting(which, received, common), Kind.TEXT)]
        return [common]

    def own_identity(self, which: Which) -> list[Value]:
        """That of the column itself, for a side on Spark."""
        return self.identity(which, self.operands[which].value.sql)

    def differs(self, here: Sql, there: Sql) -> Sql:
        """Never null."""
        parts = zip(self.identity(HERE, here), self.identity(THERE, there), strict=True)
        same = all_of(*(_spark.same(left.sql, right.sql) for left, right in parts))
        types = {operand.value.type for operand in self.operands}
        if "float" in types and len(types) > 1 and Kind.INTEGER not in self.kinds:
            same = any_of(same, _spark.same(self._as_written(HERE, here), self._as_written(THERE, there)))
        if self.adds_up:
            is_lost = _spark.among(_spark.cast(here, _spark.TEXT), list(map(_spark.text, NOT_FINITE)))
            same = all_of(same, _spark.not_true(is_lost))
        return _spark.not_true(any_of(same, self._is_near(here, there))) if self.margin else negate(same)

    @property
    def _scale(self) -> int:
        return max(operand.value.scale for operand in self.operands)

    @property
    def _digits(self) -> int:
        """Those of a decimal that holds every value of both sides."""
        return self._scale + max(_whole_digits(operand.value) for operand in self.operands)

    def _unfitting(self, which: Which, received: Sql, common: Value) -> Sql:
        """The number as text, where the common decimal would lose or round it."""
        operand = self.operands[which]
        text = received if operand.crosses_as_text else _spark.portable(operand.typed(received))
        is_rounded = FALSE
        if operand.crosses_as_text and self._digits >= MAX_DIGITS:
            is_rounded = sql("{} RLIKE {}", text, _spark.text(f"[.][0-9]{{{self._scale},}}[1-9]"))
        return when(any_of(sql("{} IS NULL", common.sql), is_rounded), without_trailing_zeros(text))

    def _as_written(self, which: Which, received: Sql) -> Sql:
        """As a double. A single-precision 0.1 becomes 0.1, and not 0.10000000149."""
        is_single = self.operands[which].value.type == "float"
        return _spark.convert(_spark.cast(received, _spark.TEXT) if is_single else received, _spark.DOUBLE)

    def _is_near(self, here: Sql, there: Sql) -> Sql:
        assert self.margin
        left, right = self._number(HERE, here), self._number(THERE, there)
        gap, allowed = (
            sql("ABS(CAST(TRY_SUBTRACT({}, {}) AS DOUBLE))", left, right),
            _spark.floating(self.margin.amount),
        )
        size = sql("ABS(CAST({} AS DOUBLE))", right)
        if self.margin.unit == "share":
            allowed = sql("{} * {}", _spark.floating(self.margin.amount * (1 + Decimal("1e-15"))), size)
        if Kind.FLOAT in self.kinds:  # in doubles, 1.01 - 1 is a little over 0.01
            rounding = listed([sql("{} * 1e-3", allowed), sql("({} + {}) * 3e-16", size, gap)])
            allowed = sql("{} + LEAST({})", allowed, rounding)
        return all_of(_spark.finite(gap), sql("{} <= {}", gap, allowed))

    def _number(self, which: Which, received: Sql) -> Sql:
        """What gaps are measured on. For a time, its seconds."""
        common = self.common(which, received)
        if common.kind is Kind.FLOAT:
            return self._as_written(which, received)
        if common.kind in TIMES:
            time = Value(_local_time(common), Kind.LOCAL_TIME)
            return sql("({} + EXTRACT(SECOND FROM {}) % 1)", _spark.epoch_seconds(time), time.sql)
        return _spark.cast(common.sql, Sql("DECIMAL(20, 0)")) if common.kind is Kind.INTEGER else common.sql


def without_trailing_zeros(text: Sql) -> Sql:
    """A number or a time, less the zeros that end its fraction."""
    return sql("CASE WHEN {0} LIKE '%.%' THEN TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {0})) ELSE {0} END", text)


def _whole_digits(value: Value) -> int:
    return int(value.type.partition("(")[2].partition(",")[0]) - value.scale if value.kind is Kind.DECIMAL else 19


def _local_time(time: Value) -> Sql:
    """An instant as its time in UTC, and a date as its midnight."""
    if time.kind is Kind.INSTANT:
        return _spark.local_time_at(sql("UNIX_MICROS({})", time.sql))
    return _spark.cast(time.sql, Sql("TIMESTAMP_NTZ"))
