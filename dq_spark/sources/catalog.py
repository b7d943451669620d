"""Catalog tables, views and queries, as they are now and not as the session remembers them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession

from dq_spark.engines.failures import explained
from dq_spark.engines.opened import Opened
from dq_spark.engines.versioned import VersionedTable
from dq_spark.errors import DqError, RuleError, SourceError
from dq_spark.sources.delta import DeltaTable
from dq_spark.sources.iceberg import open_iceberg
from dq_spark.sources.time_travel import at_version
from dq_spark.sql.columns import Origin
from dq_spark.sql.dialects.spark import Spark
from dq_spark.sql.fragment import Sql, listed, sql
from dq_spark.sql.names import name_parts

_DENIED = re.compile(r"(?i)INSUFFICIENT_P|(permission|access).?denied|AccessControl|Forbidden")
_PART = r"(?:\w+|`(?:[^`\n]|``)+`)"
_NAME_IN_PLAN = re.compile(rf"(?m)SubqueryAlias ({_PART}(?:\.{_PART})+)$")
_UNPINNED = "its history cannot be read, so the checks were not held to one version of it"
_dialect = Spark()


class Latest(NamedTuple):
    table: VersionedTable
    version: int
    can_be_pinned: bool
    """Whether that version, with its own columns, is the table as it is now."""


def open_table(spark: SparkSession, name: Sql, options: Mapping[str, str]) -> Opened:
    """A Delta or Iceberg table is pinned to one version, if its history may be read."""
    with _if_it_has_history(options):
        return DeltaTable(spark, name, options).open()
    details = details_of(spark, name)
    format = details.get("Provider", "").lower()
    if format == "iceberg":
        with _if_it_has_history(options):
            return open_iceberg(spark, name, options)
    behind = _refreshed(spark, name, details)
    may_move = format in ("delta", "iceberg") and "versionasof" not in map(str.lower, options)
    origin = Origin(notes=(_UNPINNED,) * may_move)
    frame = spark.read.options(**options).table(name.text)
    return Opened(frame, name, origin, changes=lambda: _rewritten(behind))


def open_query(spark: SparkSession, query: str) -> Opened:
    """A query, with each Delta or Iceberg table that it names pinned to its latest version."""
    pinned, latest, behind = query, dict[Sql, Latest | None](), dict[Sql, Latest]()
    for name, end in sorted(_tables_in(query), key=lambda found: -found[1]):
        if name not in latest:
            latest[name], inner = _latest(spark, name)
            behind |= inner
        if (found := latest[name]) and found.can_be_pinned:
            pinned = f"{pinned[:end]} VERSION AS OF {found.version}{pinned[end:]}"
        elif found:
            behind[name] = found
    try:
        with explained():
            frame = spark.sql(pinned)
            frame.schema  # noqa: B018 - a row filter forbids time travel, which Spark Connect finds only now
    except RuleError:
        pinned, frame = query, spark.sql(query)
        behind |= {name: found for name, found in latest.items() if found}
    return Opened(frame, sql("({})", Sql(pinned)), changes=lambda: _rewritten(behind))


@contextmanager
def _if_it_has_history(options: Mapping[str, str]) -> Iterator[None]:
    """Passes over a view, a table of another format, and one whose history is denied to a user who may read it."""
    try:
        with explained():
            yield
    except RuleError:
        pass
    except SourceError as error:
        if not _DENIED.search(str(error)) or "timestampasof" in map(str.lower, options):
            raise


def _latest(spark: SparkSession, name: Sql) -> tuple[Latest | None, dict[Sql, Latest]]:
    """A versioned table's latest version. For a view, those of the tables behind it."""
    with suppress(DqError), explained():
        delta = DeltaTable(spark, name)
        return Latest(delta, delta.latest(), True), {}
    details = details_of(spark, name)
    if details.get("Provider", "").lower() == "iceberg":
        with suppress(DqError), explained():
            opened = open_iceberg(spark, name, {})
            if opened.versioned and (version := opened.origin.version):
                is_pinned = opened.shown == at_version(name, int(version))
                is_tag = not (is_pinned or opened.changes)
                return None if is_tag else Latest(opened.versioned, int(version), is_pinned), {}
    return None, _refreshed(spark, name, details)


def details_of(spark: SparkSession, name: Sql) -> dict[str, str]:
    """What the catalog says of a table or view. It is empty for a temporary view."""
    for is_retry in (False, True):
        with suppress(DqError), explained():
            if is_retry:  # an Iceberg catalog may remember a snapshot that has expired since
                spark.catalog.refreshTable(name.text)
            details = {row[0]: row[1] for row in spark.sql(sql("DESCRIBE TABLE EXTENDED {}", name).text).collect()}
            return details if "# Detailed Table Information" in details else {}
    return {}


def _refreshed(spark: SparkSession, name: Sql, details: Mapping[str, str]) -> dict[Sql, Latest]:
    """Have the session list a table's files anew, or it would miss those that others added.

    A view cannot be pinned, so this returns the versions of the tables behind it.
    """
    behind: dict[Sql, Latest] = {}
    with suppress(DqError), explained():  # serverless compute refuses to refresh, and keeps no such list
        if not details:
            if spark.catalog.tableExists(name.text):
                refresh_behind(spark, spark.table(name.text))
                _list_anew(spark, name)
            return behind
        for inner in dict(_tables_in(details.get("View Text", ""), details.get("View Catalog and Namespace", ""))):
            found, further = _latest(spark, inner)
            behind |= {inner: found} if found else further
            if found:
                _refreshed(spark, inner, details_of(spark, inner))
        if "Location" in details and spark.catalog.isCached(name.text):
            spark.catalog.refreshByPath(details["Location"])  # a cache keeps a list of files of its own
        spark.catalog.refreshTable(name.text)  # last, since it fails on a cached table that is named by its path
    return behind


def refresh_behind(spark: SparkSession, frame: DataFrame) -> None:
    """Refresh the catalog tables that a DataFrame or a temporary view reads.

    Rows that the caller has cached go only with a cached table that they came from, as they may have no other copy.
    """
    with suppress(DqError), explained():
        with _as_view(spark, frame) as view:  # FALSE leaves the optimizer no files to choose
            plan = spark.sql(sql("EXPLAIN EXTENDED SELECT * FROM {} WHERE FALSE", view).text).collect()[0][0]
        for name in map(Sql, dict.fromkeys(_NAME_IN_PLAN.findall(plan))):
            with suppress(DqError), explained():  # a plan also names what has been dropped since
                if spark.catalog.isCached(name.text) and (details := details_of(spark, name)):
                    _refreshed(spark, name, details)
                else:
                    _list_anew(spark, name)


def _list_anew(spark: SparkSession, name: Sql) -> None:
    """Refresh only a table's list of files. Under its own name that would empty every cache that was made from it."""
    with _as_view(spark, spark.table(name.text)) as view:
        spark.catalog.refreshTable(view.text)


@contextmanager
def _as_view(spark: SparkSession, frame: DataFrame) -> Iterator[Sql]:
    """A temporary view whose plan is in no cache, so that refreshing or dropping it empties none."""
    name = f"dq__behind_{uuid4().hex}"
    frame.where(f"'{name}' IS NOT NULL").createTempView(name)
    try:
        yield Sql(name)
    finally:
        spark.catalog.dropTempView(name)


def _rewritten(tables: Mapping[Sql, Latest]) -> list[str]:
    """Rows that were only added hide none of those that were there, so they do not count."""
    names = (name for name, seen in tables.items() if seen.table.has_lost_rows(seen.version))
    return [f"the table {'.'.join(part for part, _ in name_parts(name.text))} behind it" for name in names]


def _tables_in(query: str, schema: str = "") -> Iterator[tuple[Sql, int]]:
    """The tables that a query reads with no version of its own, each with where its name ends."""
    if not query:
        return
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    with suppress(SqlglotError):
        tree = parse_one(query, Spark.parser)
        own = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
        for table in tree.find_all(exp.Table):
            is_stored = isinstance(table.this, exp.Identifier) and (table.db or table.name.casefold() not in own)
            if is_stored and not table.args.get("version"):
                parts = [part.name for part in table.parts]
                above = [] if "/" in table.name else [part for part, _ in name_parts(schema)][: max(3 - len(parts), 0)]
                yield listed(map(_dialect.quote, [*above, *parts]), "."), table.this.meta["end"] + 1
