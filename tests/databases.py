"""The same Parquet file as a table in each database, with text in a collation that ignores case where there is one."""

import itertools
import re

import duckdb

_names = itertools.count()

_POSTGRES = {"VARCHAR": "TEXT COLLATE sloppy", "DOUBLE": "FLOAT8", "FLOAT": "FLOAT4", "BLOB": "BYTEA"}
_MARIADB = {
    "VARCHAR": "VARCHAR(200)",
    "TIMESTAMP": "DATETIME(6)",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP(6) NULL",
    "BLOB": "VARBINARY(200)",
}
_TRINO = {
    "FLOAT": "CAST({} AS REAL)",
    "DOUBLE": "CAST(REPLACE(REPLACE({}, 'nan', 'NaN'), 'inf', 'Infinity') AS DOUBLE)",
    "TIMESTAMP": "CAST({} AS TIMESTAMP(6))",
    "TIMESTAMP WITH TIME ZONE": "AT_TIMEZONE(CAST({} || ':00' AS TIMESTAMP(6) WITH TIME ZONE), 'America/Denver')",
    "BLOB": "FROM_HEX({})",
}


def _columns(reader, parquet):
    reader.execute("SET TimeZone = 'UTC'")
    reader.execute(f"CREATE TEMP VIEW source AS SELECT * FROM read_parquet('{parquet}')")
    described = reader.execute("DESCRIBE source").fetchall()
    return [(name, type) for name, type, *_ in described if not type.startswith("STRUCT")]


def _dump(reader, columns, path, spell):
    """Tab-separated, with the backslash escapes that both servers read."""

    def cell(name, type):
        text = f"CAST({spell(f'{chr(34)}{name}{chr(34)}', type)} AS VARCHAR)"
        for character, escape in (("'\\'", "\\\\"), ("chr(10)", "\\n"), ("chr(13)", "\\r"), ("chr(9)", "\\t")):
            text = f"replace({text}, {character}, '{escape}')"
        return f"coalesce({text}, '\\N')"

    lines = reader.execute(f"SELECT concat_ws(chr(9), {', '.join(cell(*c) for c in columns)}) FROM source").fetchall()
    path.write_text("".join(f"{line}\n" for (line,) in lines), encoding="utf-8", newline="")


class Postgres:
    name = "postgres"

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        server.execute("CREATE COLLATION sloppy (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")

    def load(self, parquet):
        table, reader = f"table_{next(_names)}", duckdb.connect()
        columns, dump = _columns(reader, parquet), self.folder / f"{table}.tsv"
        _dump(reader, columns, dump, lambda column, type: f"'\\x' || hex({column})" if type == "BLOB" else column)
        definition = ", ".join(f'"{name}" {_POSTGRES.get(type, type)}' for name, type in columns)
        self.server.execute(f"CREATE TABLE {table} ({definition});\n\\copy {table} FROM '{dump}'\nANALYZE {table};")
        return {"table": table, "connection": self.server.connection}


class MariaDb:
    name = "mariadb"

    def __init__(self, server, folder):
        self.server, self.folder = server, folder

    def load(self, parquet):
        table, reader = f"table_{next(_names)}", duckdb.connect()
        columns, dump = _columns(reader, parquet), self.folder / f"{table}.tsv"
        spellings = {
            "BLOB": "hex({})",
            "BOOLEAN": "CAST({} AS INT)",
            "TIMESTAMP WITH TIME ZONE": "CAST({} AS TIMESTAMP)",
            "DOUBLE": "nullif({}, 'NaN')",  # it has no NaN, and null is missing too
        }
        _dump(reader, columns, dump, lambda column, type: spellings.get(type, "{}").format(column))
        definition = ", ".join(f"`{name}` {_MARIADB.get(type, type)}" for name, type in columns)
        unhex = "".join(f"UPDATE {table} SET `{name}` = UNHEX(`{name}`);" for name, type in columns if type == "BLOB")
        self.server.execute(
            f"SET time_zone = '+00:00'; CREATE TABLE {table} ({definition});"
            f"LOAD DATA LOCAL INFILE '{dump}' INTO TABLE {table} CHARACTER SET utf8mb4; {unhex}"
        )
        return {"table": table, "connection": self.server.connection}


class MySql(MariaDb):
    name = "mysql"


class Trino:
    name = "trino"

    def __init__(self, server, folder):
        self.server, self.folder = server, folder

    def load(self, parquet):
        table, reader = f"table_{next(_names)}", duckdb.connect()
        columns, folder = _columns(reader, parquet), self.folder / table
        folder.mkdir()
        texts, casts = [], []
        for index, (name, type) in enumerate(columns):
            texts.append(f'{"hex" if type == "BLOB" else ""}("{name}")::VARCHAR AS c{index}')
            casts.append(_TRINO.get(type, f"CAST({{}} AS {type})").format(f"c{index}") + f' AS "{name}"')
        reader.execute(f"COPY (SELECT {', '.join(texts)} FROM source) TO '{folder}/rows.parquet'")
        self.server.execute(
            f"CREATE TABLE files.loaded.{table} ({', '.join(f'c{index} VARCHAR' for index in range(len(columns)))}) "
            f"WITH (format = 'PARQUET', external_location = 'file://{folder}');\n"
            f"CREATE TABLE {table} AS SELECT {', '.join(casts)} FROM files.loaded.{table};"
        )
        return {"table": table, "connection": self.server.connection}


class DuckDb:
    name = "duckdb"

    def __init__(self, folder):
        self.file = folder / "test.duckdb"

    def load(self, parquet):
        table = f"table_{next(_names)}"
        with duckdb.connect(self.file) as writer:
            columns = _columns(writer, parquet)
            definition = ", ".join(f'"{n}" {re.sub("^VARCHAR$", "VARCHAR COLLATE NOCASE", t)}' for n, t in columns)
            writer.execute(f"CREATE TABLE {table} ({definition})")
            writer.execute(
                f"INSERT INTO {table} SELECT {', '.join(f'{chr(34)}{n}{chr(34)}' for n, _ in columns)} FROM source"
            )
        return {"table": table, "connection": {"url": f"jdbc:duckdb:{self.file}"}}


class Files:
    name = "spark"

    def load(self, parquet):
        return {"path": str(parquet)}
