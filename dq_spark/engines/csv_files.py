"""CSV files, read so that no row or value is dropped or nulled unseen.

Spark reads every cell as text. A survey of the first rows, and then of all that differ from them, finds the types and
counts what is malformed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from dq_spark.engines.csv_layout import column_names, find_layout
from dq_spark.engines.csv_types import Seen, Survey, declared, is_usual, survey
from dq_spark.engines.opened import Opened
from dq_spark.engines.text_files import (
    CORRUPT,
    first_lines,
    fresh_reader,
    malformed,
    on_file,
    reader_options,
    text_reader,
)
from dq_spark.errors import SourceError
from dq_spark.sql.columns import Origin
from dq_spark.sql.dialects.spark import Spark
from dq_spark.sql.fragment import FALSE, TRUE, Sql, all_of, any_of, listed, named, negate, select, sql, when

_RFC_4180 = {"header": "true", "quote": '"', "escape": '"'}
_APPLIED_HERE = ("nullvalue", "inferschema", "skipemptyrows", "mode", "delimiter", "dateformat", "timestampformat")
FIRST_ROWS = 2000
_dialect = Spark()


def open_csv(
    spark: SparkSession, path: str, given: Mapping[str, str], ddl: str | None, cached: Callable[[DataFrame], DataFrame]
) -> Opened:
    file = _File(spark, path, reader_options(_RFC_4180, given))
    raw = file.raw()
    records = raw.where(file.is_record.text)
    corrupt = sql("{} IS NOT NULL", Sql(CORRUPT))
    sound = all_of(negate(corrupt), negate(file.is_empty))
    typed = file.declared(spark.read.schema(ddl).csv(path).schema) if ddl else None
    problems = {
        f"do not have the header's {len(file.cells)} fields": all_of(corrupt, negate(file.is_empty)),
        "are not UTF-8 (set options: {encoding: ...})": sql("CONTAINS({}, '\ufffd')", file.line),
        "hold a value that does not fit the schema": any_of(*(misfit for _, _, misfit in typed or ())),
    }
    infers = not typed and file.options.get("inferschema", "true").lower() == "true"
    counted = [
        file.is_empty,
        sql("{} RLIKE '[\\\\r\\\\n]'", file.line) if file.odd_quotes else FALSE,
        *problems.values(),
    ]
    counts, surveys = _survey(records, counted, sound, file.values if infers else [])
    empty, broken_lines, *found = counts
    faults = dict(zip(problems, found, strict=True))
    faults["open a quote that is never closed, which swallows the lines after it"] = min(broken_lines, 1)
    columns = [(name, value, value) for name, value, _ in typed] if typed else file.inferred(surveys)
    partitions = [_dialect.quote(name) for name in raw.columns[len(file.cells) + 1 :]]
    outputs = [*(named(value, _dialect.quote(name)) for name, value, _ in columns), *partitions]
    texts = {name: (f"dq__text{n}", text) for n, (name, value, text) in enumerate(columns) if text != value}
    notes = [f"{empty:,} empty rows of the file were left out"] * bool(empty)
    notes += ["the title above the file's header was left out"] * any(map(any, file.layout.above))
    in_sql = sql("(SELECT * FROM {}) dq__file({})", on_file("csv", path, file.reading), listed(file.cells + partitions))

    def opened(outputs: list[Sql]) -> Opened:
        shown = select(outputs, in_sql, all_of(file.is_record, negate(file.is_empty)))
        frame = records.where(sound.text).selectExpr(*(output.text for output in outputs))
        return Opened(cached(frame), sql("({})", shown))

    return replace(
        opened(outputs),
        origin=Origin(notes=tuple(notes), malformed=malformed(faults), is_cached=True),
        written=opened([*outputs, *(named(text, Sql(cell)) for cell, text in texts.values())]) if texts else None,
        cells={name: cell for name, (cell, _) in texts.items()},
    )


def _survey(
    records: DataFrame, counted: Sequence[Sql], sound: Sql, values: Sequence[Sql]
) -> tuple[list[int], list[Survey]]:
    """Cells become rows, so that one small expression judges them all. One for each column would defeat the JIT."""
    marks = listed(when(condition, Sql("'1'")) for condition in (*counted, TRUE))
    cells = sql("POSEXPLODE(CONCAT(ARRAY({}), IF({}, ARRAY({}), ARRAY())))", marks, sound, listed(values))
    first_value, position, cell = len(counted) + 1, Sql("position"), Sql("cell")

    def surveyed(rows: DataFrame, texts: Sequence[int]) -> tuple[list[int], list[Survey]]:
        is_text = _dialect.among(position, [_dialect.number(first_value + index) for index in texts])
        aggregates = (F.expr(each.text) for each in (Sql("COUNT(cell)"), *survey(cell, is_text)))
        grouped = rows.selectExpr(f"{cells} AS (position, cell)").groupBy("position").agg(*aggregates)
        found = {row[0]: row[1:] for row in grouped.collect()}
        columns = [found.get(at, (0, 0, 0, 0)) for at in range(first_value + len(values))]
        return [each[0] for each in columns[:first_value]], [Survey.of(each[1:]) for each in columns[first_value:]]

    counts, first = surveyed(records.limit(FIRST_ROWS), ())
    if counts[-1] < FIRST_ROWS:
        return counts[:-1], first
    telling = records.where(any_of(*counted, negate(is_usual(values, first))).text)
    counts, rest = surveyed(telling, [index for index, each in enumerate(first) if Seen.TEXT in each.seen])
    return counts[:-1], [one | other for one, other in zip(first, rest, strict=True)]


class _File:
    def __init__(self, spark: SparkSession, path: str, options: Mapping[str, str]) -> None:
        self.spark, self.path, self.options = spark, path, options
        if len(options["quote"]) > 1:
            raise SourceError(f'the option quote is one character, not "{options["quote"]}"')
        self.has_header = options["header"].lower() == "true"
        encoding, comment = options.get("encoding") or options.get("charset"), options.get("comment")
        try:
            lines = [line for line in first_lines(spark, path, options) if not (comment and line.startswith(comment))]
        except LookupError:
            raise SourceError(f'the encoding "{encoding}" is not known') from None
        separator = (options.get("sep") or options.get("delimiter") or "").replace("\\t", "\t")
        self.layout = find_layout(lines or [""], separator or None, options["quote"], self.has_header)
        self.cells = [Sql(f"dq__c{index}") for index in range(len(self.layout.header))]
        # Never the bare cell: Spark's planning time doubles with each column that a filter reads and a query renames.
        self.values = [sql("NULLIF({}, {})", cell, _dialect.text(options.get("nullvalue", ""))) for cell in self.cells]
        self.line = sql("CONCAT_WS('', {})", listed(self.cells))
        wide_characters = bool(encoding and encoding.lower().replace("-", "").startswith(("utf16", "utf32")))
        odd_lines = 0 if wide_characters else self._lines_with_odd_quotes()
        self.odd_quotes = odd_lines % 2 == 1
        # Without line breaks in cells a file can be split, and read by many cores.
        defaults = {"multiline": str(bool(odd_lines) or wide_characters).lower()}
        reading = defaults | dict(options) | {"sep": self.layout.separator}
        self.reading = {name: value for name, value in reading.items() if name not in _APPLIED_HERE}

    def _lines_with_odd_quotes(self) -> int:
        quote = _dialect.text(self.options["quote"])
        odd = sql("(OCTET_LENGTH(value) - OCTET_LENGTH(REPLACE(value, {}, ''))) % 2 = 1", quote)
        return text_reader(self.spark, self.options).text(self.path).where(odd.text).count()

    def raw(self) -> DataFrame:
        """With the header read as a row, a file whose header differs is seen, and never matched by position."""
        names = [*(cell.text for cell in self.cells), CORRUPT]
        schema = StructType([StructField(name, StringType()) for name in names])
        reader = (
            fresh_reader(self.spark).schema(schema).options(**self.reading).option("columnNameOfCorruptRecord", CORRUPT)
        )
        frame = reader.csv(self.path)
        if self.has_header and len(frame.inputFiles()) > 1:
            self._check_headers(reader.option("header", "false").csv(self.path))
        return frame

    def _check_headers(self, with_headers: DataFrame) -> None:
        with_path = with_headers.selectExpr("*", "_metadata.file_path AS dq__path")
        per_file = with_path.groupBy("dq__path").agg({"*": "count"}).select("dq__path")
        with_header = with_path.where(self._equals(self.layout.header).text).select("dq__path")
        if odd := per_file.subtract(with_header).limit(1).collect():
            raise SourceError(f"{odd[0][0]} has another header than the other files, so its columns cannot be matched")

    def _equals(self, record: list[str]) -> Sql:
        padded = record + [""] * len(self.cells)
        bare = [sql("TRIM(BOTH ' \"\ufeff' FROM COALESCE({}, ''))", cell) for cell in self.cells]
        return all_of(*(sql("{} = {}", b, _dialect.text(t.strip(' "'))) for b, t in zip(bare, padded, strict=False)))

    @property
    def is_record(self) -> Sql:
        """Spark skips only a file's first line. Under a title, the rest of it and the header are told by their text."""
        above = self.layout.above
        return negate(any_of(*(self._equals(row) for row in (*above[1:], self.layout.header) if above and any(row))))

    @property
    def is_empty(self) -> Sql:
        """A spreadsheet saves an empty row as separators alone."""
        skips = self.options.get("skipemptyrows", "true").lower() == "true"
        return (
            sql("COALESCE({}) IS NULL", listed([sql("NULLIF(TRIM({}), '')", cell) for cell in self.cells]))
            if skips
            else FALSE
        )

    def inferred(self, surveys: Sequence[Survey]) -> list[tuple[str, Sql, Sql]]:
        """Each column's name, value and text."""
        names, columns = column_names(self.layout.header, self.has_header), []
        for index, (name, value) in enumerate(zip(names, self.values, strict=True)):
            found = surveys[index] if surveys else None
            unused = found and not found.seen and self.has_header and not self.layout.header[index].strip()
            if not unused:
                text = found.text(value, self.layout.separator != ",") if found else value
                columns.append((name, found.typed(text, value != text) if found else value, text))
        return columns

    def declared(self, schema: StructType) -> list[tuple[str, Sql, Sql]]:
        """Each column's name, value, and where its text does not fit. Columns go by name if the header has them all."""
        header = [name.casefold() for name in column_names(self.layout.header, self.has_header)]
        wanted = [field for field in schema.fields if field.name.casefold() in header]
        by_name = len(wanted) == len(schema.fields)
        moved = any(header.index(field.name.casefold()) != schema.fields.index(field) for field in wanted)
        if not by_name and (moved or len(schema.fields) != len(header)):
            raise SourceError(f"its columns ({', '.join(header)}) are not the schema's ({', '.join(schema.names)})")
        places = [header.index(field.name.casefold()) for field in wanted] if by_name else range(len(header))
        pairs = zip(schema.fields, places, strict=True)
        return [(f.name, *declared(self.values[place], f.dataType.simpleString(), self.options)) for f, place in pairs]
