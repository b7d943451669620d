"""The rule that a value is a valid one of a type."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field, model_validator

from dq_spark.config.options import Text
from dq_spark.rules.formats import FORMATS
from dq_spark.rules.rule import ValueRule
from dq_spark.sql import regex
from dq_spark.sql.columns import NUMBERS, Kind, Value
from dq_spark.sql.comparing import NUMBER
from dq_spark.sql.fragment import TRUE, Sql, all_of, flag, sql, when
from dq_spark.sql.time_format import ISO, ISO_TIMESTAMP, parse_format, read_time

if TYPE_CHECKING:
    from dq_spark.scope.context import Context

Type = Literal[
    "string", "integer", "decimal", "float", "boolean", "date", "timestamp", "email", "url", "ip_address", "uuid",
    "phone", "ssn", "credit_card", "zip_code", "us_state", "http_code", "json",
    "country_code", "country_code_3", "currency_code", "language_code",
]  # fmt: skip

_ALREADY = {"boolean": (Kind.BOOLEAN,), "date": (Kind.DATE,), "timestamp": (Kind.INSTANT, Kind.LOCAL_TIME)}
_ISO_CODES = {
    "country_code": ("countries", "alpha_2"),
    "country_code_3": ("countries", "alpha_3"),
    "currency_code": ("currencies", "alpha_3"),
    "language_code": ("languages", "alpha_2"),
}


class Valid(ValueRule):
    """It is not a valid value of the type."""

    type_name = "valid"
    example = ("valid: email\ntype: email\nmay_be_missing: true", 1)

    type: Type = Field(description="What the value must be.")
    format: Text | None = Field(None, description="For `date` and `timestamp`. Default: strict ISO.")
    mask: bool | None = Field(None, description="Default: true for `ssn` and `credit_card`.")

    @model_validator(mode="after")
    def _format_applies(self) -> Valid:
        if self.format is not None:
            if self.type not in ("date", "timestamp"):
                raise ValueError("format applies only to the types date and timestamp")
            parse_format(self.format)
        return self

    @property
    def default_name(self) -> str:
        return f"valid.{self.type}.{self.subject[0]}"

    def masks(self) -> tuple[str, ...]:
        return self.subject if self.mask or (self.mask is None and self.type in ("ssn", "credit_card")) else ()

    def holds(self, context: Context, value: Value) -> Sql:
        dialect = context.dialect
        if self.type == "string" or value.kind in _ALREADY.get(self.type, ()):
            return TRUE
        if self.type in ("integer", "decimal", "float") and value.kind in NUMBERS:
            whole = self.type == "integer" and value.kind is not Kind.INTEGER
            finite = dialect.finite(value.sql) if value.kind is Kind.FLOAT else TRUE
            return all_of(finite, dialect.is_whole(value.sql) if whole else TRUE)
        text = dialect.as_text(value)
        if self.type in ("date", "timestamp"):
            default = parse_format(ISO.text) if self.type == "date" else ISO_TIMESTAMP
            format = parse_format(self.format) if self.format else default
            return sql("{} IS NOT NULL", read_time(dialect, text, format).seconds)
        if self.type == "json":
            return dialect.is_json(text)
        if self.type in _ISO_CODES:
            codes = _iso_codes(*_ISO_CODES[self.type])
            return dialect.among(dialect.marked(text), [dialect.comparable_text(code) for code in codes])
        fits = dialect.matches(text, regex.whole(FORMATS.get(self.type, NUMBER)))
        if self.type == "credit_card":
            digits = sql("REPLACE(REPLACE({}, ' ', ''), '-', '')", text)
            return sql("{} = 1", when(fits, flag(dialect.passes_luhn(digits))))
        return fits


def _iso_codes(standard: str, field: str) -> list[str]:
    import pycountry

    return sorted(getattr(entry, field) for entry in getattr(pycountry, standard) if hasattr(entry, field))
