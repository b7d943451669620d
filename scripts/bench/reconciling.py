"""Reconciling TPC-H orders (1.5M rows at scale 1), beside reladiff and a full outer join.

DQ_BENCH_SCALE sets another scale. No tool looks for causes, and each finds the keys that differ.
"""

import contextlib
import os
import socket
import tempfile
import threading
from functools import partial, reduce
from operator import or_
from pathlib import Path

import duckdb

import dq_spark
from scripts import servers
from scripts.bench.timing import median, race, row, warmed
from scripts.datasets import tpch_table

SCALE = float(os.environ.get("DQ_BENCH_SCALE", 1))
KEY = "o_orderkey"
FEW = 10


def orders(scale):
    return tpch_table("orders", Path(f"data/tpch-{scale:g}").absolute(), scale)


def altered(path, target, share=None):
    """A copy with another price in a share of the rows, or else in a few, spread over the table."""
    (rows,) = duckdb.execute(f"SELECT COUNT(*) FROM '{path}'").fetchone()
    every = round(1 / share) if share else rows // FEW
    price = f"CAST(o_totalprice + (file_row_number % {every} = {every // 2})::INT AS DECIMAL(15, 2)) AS o_totalprice"
    copy = f"SELECT * EXCLUDE (file_row_number) REPLACE ({price}) FROM READ_PARQUET('{path}', file_row_number = true)"
    duckdb.execute(f"COPY ({copy}) TO '{target}'")
    return str(target)


def ours(spark, here, there):
    job = {"name": "copy", "source": here, "tables": {"origin": there}, "explain": False}
    (run,) = dq_spark.run(job | {"rules": [{"reconcile": "origin", "key": KEY}]}, spark, store=False).runs
    assert run.status != "error", run
    return run.results[0].failed_rows


def outer_join(read_here, read_there):
    here, there = read_here(), read_there()
    differs = reduce(or_, (~here[name].eqNullSafe(there[name]) for name in here.columns))
    return len(here.join(there, here[KEY] == there[KEY], "full").where(differs).select(here[KEY], there[KEY]).collect())


def reladiff(server, copy):
    """It has no Spark, so the copy is in DuckDB. It refuses the date column, which is left out."""
    from reladiff import connect, connect_to_table, diff_tables

    file = f"{copy}.duckdb"
    with duckdb.connect(file) as writer:
        writer.execute(f"CREATE TABLE orders AS FROM '{copy}'")
        columns = [
            name for name, *_ in writer.execute("DESCRIBE orders").fetchall() if name not in (KEY, "o_orderdate")
        ]
    addresses = (
        f"postgresql://dq:{servers.PASSWORD}@127.0.0.1:{server.port}/postgres",
        {"driver": "duckdb", "filepath": file},
    )
    databases = [connect(address, thread_count=2) for address in addresses]

    def work():
        tables = [connect_to_table(database, "orders", KEY) for database in databases]
        found = diff_tables(*tables, extra_columns=tuple(columns), max_threadpool_size=2)
        return len({values[0] for _, values in found})

    return work


@contextlib.contextmanager
def postgres_with(path):
    with servers.postgres("shared_buffers=1GB") as server, tempfile.TemporaryDirectory() as folder:
        columns = ", ".join(f"{name} {type}" for name, type, *_ in duckdb.execute(f"DESCRIBE FROM '{path}'").fetchall())
        duckdb.execute(f"COPY (FROM '{path}') TO '{folder}/rows.csv' (HEADER false)")
        server.execute(
            f"CREATE UNLOGGED TABLE orders ({columns});\n\\copy orders FROM '{folder}/rows.csv' CSV\n"
            f"ALTER TABLE orders ADD PRIMARY KEY ({KEY}); VACUUM ANALYZE orders;"
        )
        yield server, Path(folder)


def bytes_sent(server, work):
    """What the server sends while the work runs. The work is given a connection that goes through a counter."""
    counts = []

    def relay(source, target, counted):
        with contextlib.suppress(OSError), source:
            while data := source.recv(1 << 16):
                counted.append(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def serve(listener):
        with contextlib.suppress(OSError):
            while client := listener.accept()[0]:
                database = socket.create_connection(("127.0.0.1", server.port))
                for ends in ((client, database, []), (database, client, counts)):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        work(server.connection | {"url": server.url.replace(str(server.port), str(listener.getsockname()[1]))})
    return sum(counts)


def with_postgres(spark, _):
    def table(connection):
        return (
            spark.read.format("jdbc")
            .options(**connection, driver="org.postgresql.Driver", dbtable="orders", fetchsize=10_000)
            .load()
        )

    def reconciled(copy, connection):
        return ours(spark, {"path": copy}, {"table": "orders", "connection": connection})

    with postgres_with(orders(SCALE)) as (server, folder):
        whole = bytes_sent(server, lambda connection: table(connection).write.format("noop").mode("append").save())
        for title, share in ((f"{FEW} rows differ", None), ("1% of rows differ", 0.01)):
            copy = altered(orders(SCALE), folder / f"copy{share}.parquet", share)
            moved = bytes_sent(server, partial(reconciled, copy))
            join = partial(outer_join, partial(spark.read.parquet, copy), partial(table, server.connection))
            work = warmed(partial(reconciled, copy, server.connection))
            race(f"PostgreSQL with Parquet, {title}", work, {"reladiff": reladiff(server, copy)})
            row(
                "",
                f"moved {moved / 1e6:.1f} MB, {moved / whole:.1%} of the table",
                f"full outer join {median(warmed(join)):.2f} s",
                "",
            )


def deltas(spark, folder, scale, share=None):
    paths = []
    for name, file in (("here", altered(orders(scale), Path(folder, "copy.parquet"), share)), ("there", orders(scale))):
        paths.append(f"{folder}/{name}")
        spark.read.parquet(str(file)).write.format("delta").save(paths[-1])
    return paths


def between_deltas(spark, _):
    for title, share in ((f"{FEW} rows differ", None), ("1% of rows differ", 0.01)):
        with tempfile.TemporaryDirectory() as folder:
            paths = deltas(spark, folder, SCALE, share)
            work = partial(ours, spark, *({"path": path} for path in paths))
            join = partial(outer_join, *(partial(spark.read.format("delta").load, path) for path in paths))
            race(f"two Delta tables, {title}", warmed(work), {"full outer join": warmed(join)})


def at_scale(spark, _):
    """Ten times the rows, with the 2 GB driver that the entry point sets."""

    def of_deltas(scale):
        with tempfile.TemporaryDirectory() as folder:
            return timed(*({"path": path} for path in deltas(spark, folder, scale)))

    def of_postgres(scale):
        with postgres_with(orders(scale)) as (server, folder):
            copy = altered(orders(scale), folder / "copy.parquet")
            return timed({"path": copy}, {"table": "orders", "connection": server.connection})

    def timed(here, there):
        assert ours(spark, here, there) == FEW
        return median(warmed(partial(ours, spark, here, there)))

    for title, measure in (("two Delta tables", of_deltas), ("PostgreSQL with Parquet", of_postgres)):
        small, large = measure(SCALE), measure(10 * SCALE)
        row(f"{title}, ten times the rows", f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}×")
