"""Where a job's rows come from."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field, model_validator

from dq_spark.config.options import Duration, Options, Text
from dq_spark.errors import did_you_mean
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.dialects import dialect_of, dialects

Format = Literal["delta", "parquet", "orc", "json", "csv", "avro", "iceberg"]
_FILE_ENDING = re.compile(r"(?i)\.([ctp]sv|txt|jsonl?|ndjson|parquet|orc|avro)(\.\w+)?$")


class Connection(Options):
    url: Text = Field("", description="The JDBC URL.", repr=False)
    unity_catalog: Text | None = Field(None, description="In place of a URL: a JDBC connection of Unity Catalog.")
    database: Text | None = Field(None, description="With unity_catalog: its kind of database, such as postgres.")
    user: Text | None = None
    password: Text | None = Field(None, description="Best given as ${env:NAME} or ${secret:scope/key}.", repr=False)
    driver: Text | None = Field(None, description="The driver's class, if the URL does not settle it.")
    options: dict[str, Text] = Field({}, description="Passed to Spark's JDBC reader and the driver.", repr=False)
    read_only: bool = True
    query_timeout: Duration = timedelta(minutes=30)
    max_connections: Annotated[int, Field(ge=1, le=256)] = 2

    @model_validator(mode="after")
    def _one_route(self) -> Connection:
        if bool(self.url) == bool(self.unity_catalog):
            raise ValueError("give either url or unity_catalog")
        if self.url and self.database:
            raise ValueError("database goes with unity_catalog. A url tells its own")
        if self.unity_catalog and (self.user or self.password or self.driver):
            raise ValueError("Unity Catalog holds the user, the password and the driver, so leave them out")
        if self.unity_catalog and self.database not in dialects().keys() - {"spark"}:
            hint = did_you_mean(self.database or "", sorted(dialects().keys() - {"spark"}))
            raise ValueError(f"unity_catalog needs database, which says whose SQL to send. {hint}")
        return self

    @property
    def dialect(self) -> type[Dialect] | None:
        """None if the URL is of no known database, or is still a placeholder."""
        return dialects()[self.database] if self.database else dialect_of(self.url)

    @property
    def is_tested(self) -> bool:
        """Whether our tests have run this driver with these options. Unity Catalog may not pass them on."""
        return not self.unity_catalog and self.dialect is not None and self.dialect.tested_live

    @property
    def label(self) -> str:
        """It may hold a password."""
        return f"unity_catalog:{self.unity_catalog}" if self.unity_catalog else self.url.split("?")[0]


class Source(Options):
    table: Text | None = Field(None, description="A catalog table or view, or a table of the connection's database.")
    path: Text | None = Field(None, description="A file or folder, relative to the job file.")
    query: Text | None = Field(None, description="A hand-written SELECT.")
    format: Format | None = Field(None, description="Default: from the file ending or a Delta log.")
    options: dict[str, Text] = Field({}, description="Passed to Spark's reader.", repr=False)
    ddl: Text | None = Field(None, alias="schema", description="Column names and types, as in: id INT, name STRING.")
    connection: Connection | None = Field(None, description="A JDBC database, or its name in connections.yaml.")
    alias: Text | None = Field(None, description="A further name for the scoped rows in SQL rules.")
    changes: Literal["since_last_run"] | None = Field(
        None, description="Check only what is new or changed in a Delta or Iceberg table, or in a folder of files."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Source:
        if sum(bool(kind) for kind in (self.table, self.path, self.query)) != 1:
            raise ValueError("give exactly one of table, path and query")
        if self.path and self.connection:
            raise ValueError("a connection goes with table or query, not with path")
        if not self.path and (self.format or self.ddl):
            raise ValueError("format and schema apply only to a path")
        if self.query and self.options and not self.connection:
            raise ValueError("options apply to a path, a table or a connection, not to a query")
        if self.changes and (self.query or self.connection):
            raise ValueError("changes applies only to a Delta or Iceberg table, or a folder of files")
        return self

    @property
    def may_travel(self) -> bool:
        """Whether it may be a versioned table that can be read as it was. Only opening it tells for sure."""
        is_pinned = any(name.lower() in ("versionasof", "timestampasof") for name in self.options)
        if self.query or self.connection or self.changes or is_pinned:
            return False
        is_file = bool(self.path and _FILE_ENDING.search(self.path))
        return self.format in ("delta", "iceberg") or (self.format in (None, "parquet") and not is_file)

    @property
    def location(self) -> str:
        return self.table or self.path or self.query or ""
