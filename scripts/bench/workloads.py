"""dq_spark beside its peers, on TPC-H lineitem at scale 1."""

import tempfile
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import duckdb
import yaml

import dq_spark
from scripts import servers
from scripts.bench import peers
from scripts.bench.timing import median, race, row, warmed

SUITE = yaml.safe_load((Path(__file__).parents[2] / "conf/lineitem.yaml").read_text())["rules"]
DAY = date(1995, 6, 30)
DAYS = [DAY - timedelta(days=back) for back in range(50, -1, -1)]
QUICKEST = {"Soda": peers.soda_on_spark, "cuallee": peers.cuallee}
MONITORS = ("volume", "drift", "schema")


def job(source, sliced=False, **settings):
    time_slice = {"column": "l_shipdate"} if sliced else None
    return {
        "name": "lineitem",
        "source": source,
        "time_slice": time_slice,
        "rules": SUITE,
        "samples": {"failed": 0},
        "explain": False,
    } | settings


def ours(spark, source, replay=None, **settings):
    """The failing counts of each run."""
    when = {} if replay is None else {"run_date": DAY, "replay": replay}
    runs = dq_spark.run(job(source, replay is not None, **settings), spark, store=False, **when).runs
    assert all(run.status != "error" for run in runs), runs[0]
    return [peers.failing(result.failed_rows for result in run.results) for run in runs]


def loop(check, days):
    return lambda: [check(day) for day in days]


def against(spark, path, tools, workloads, label=""):
    source = {"path": path}
    checks = {name: partial(tool, spark, path) for name, tool in tools.items()}
    for work in (partial(ours, spark, source, 0), *(partial(check, DAY) for check in checks.values())) * 2:
        work()  # warm up
    for title, replay, days in (("whole table", None, [None]), ("one day", 0, [DAY]), ("replay of 51 days", 50, DAYS)):
        if title.split()[-1] in workloads:
            racing = {name: loop(check, days) for name, check in checks.items()}
            work = partial(ours, spark, source, replay)
            # A peer's loop warms up within its first days.
            race(f"{title}{label}", warmed(work) if replay else work, racing)
    if "rules" in workloads:
        conditions = peers.arithmetic(500)
        racing = {name: loop(partial(check, conditions=conditions), [None]) for name, check in checks.items()}
        race("500 row rules", partial(ours, spark, source, rules=[{"formula": c} for c in conditions]), racing)


def unpartitioned(spark, path, workloads=("day", "days")):
    against(spark, path, QUICKEST, workloads, " of one Parquet file")


@contextmanager
def in_delta(spark, path):
    with tempfile.TemporaryDirectory() as table:
        spark.read.parquet(path).repartitionByRange(8, "l_orderkey").write.format("delta").save(table)
        yield table


def whole(spark, path):
    with in_delta(spark, path) as table:
        against(spark, table, QUICKEST | {"GX": peers.great_expectations}, ["table"], ", Delta")


def expectations(spark, path):
    as_expectations = partial(ours, spark, {"path": path}, rules=[], rules_from=[peers.EXPECTATIONS])
    race(
        "the suite as expectations",
        as_expectations,
        {"GX": loop(partial(peers.great_expectations, spark, path), [None])},
    )


def daily(spark, path):
    """A Delta table with a partition for each of 120 days."""
    with tempfile.TemporaryDirectory() as folder:
        table, results = f"{folder}/lineitem", f"{folder}/results"
        rows = spark.read.parquet(path).where(f"l_shipdate between date '{DAY}' - 119 and date '{DAY}'")
        rows.coalesce(1).write.format("delta").partitionBy("l_shipdate").save(table)
        against(spark, table, QUICKEST, ["day", "days"], ", partitioned")

        def stored(replay=0, **settings):
            own = job({"path": table}, True, samples={}, monitors=["volume", "drift", "schema"], **settings)
            run = dq_spark.run(own, spark, run_date=DAY, replay=replay, results=results).runs[-1]
            return peers.failing(result.failed_rows for result in run.results if result.type not in MONITORS)

        def soda_and_appends():
            for number in range(6):
                spark.range(1).write.format("delta").mode("append").save(f"{folder}/appended{number}")
            return peers.soda_on_spark(spark, table, DAY)

        stored(replay=90), soda_and_appends()
        racing = {"Soda and six appends": soda_and_appends}
        race("one day with samples, volume, drift and schema, stored", stored, racing)
        race("the same with causes", partial(stored, explain=True), racing)


def beside_deequ(spark, path):
    with in_delta(spark, path) as table:
        against(spark, table, {"PyDeequ": peers.deequ}, ["table"], ", Delta")
    against(spark, path, {"PyDeequ": peers.deequ}, ["day"], " of one Parquet file")

    def profile():
        (run,) = dq_spark.run(job({"path": path}, rules=[], profile=True), spark, store=False).runs
        return len({metric.column for metric in run.metrics if metric.metric == "distinct"})

    race("profile of every column", profile, {"PyDeequ": partial(peers.deequ_profile, spark, path)})


def pushdown(spark, path):
    with servers.postgres("shared_buffers=1GB") as server, tempfile.TemporaryDirectory() as folder:
        columns = ", ".join(f"{name} {type}" for name, type, *_ in duckdb.execute(f"DESCRIBE FROM '{path}'").fetchall())
        duckdb.execute(f"COPY (FROM '{path}') TO '{folder}/rows.csv' (HEADER false)")
        server.execute(
            f"CREATE UNLOGGED TABLE lineitem ({columns});\n\\copy lineitem FROM '{folder}/rows.csv' CSV\n"
            "VACUUM ANALYZE lineitem;"
        )
        connection = {
            "host": "127.0.0.1",
            "port": server.port,
            "database": "postgres",
            "user": "dq",
            "password": servers.PASSWORD,
        }
        Path(folder, "source.yaml").write_text(
            yaml.safe_dump({"type": "postgres", "name": "bench", "connection": connection})
        )
        soda = partial(peers.soda, {"data_source_file_path": f"{folder}/source.yaml"}, "bench/postgres/public/lineitem")
        source = {"table": "lineitem", "connection": server.connection}
        for _ in range(3):
            ours(spark, source, 0), soda(DAY)
        race("pushdown, whole table", partial(ours, spark, source), {"Soda": loop(soda, [None])})
        replay = partial(ours, spark, source, 50), {"Soda": loop(soda, DAYS)}
        race("pushdown, replay of 51 days", *replay)
        server.execute("CREATE INDEX ON lineitem (l_shipdate); ANALYZE lineitem;")
        race("the same, with an index on the date", *replay)


def storing(spark, path):
    """What samples and the Delta write add to the checks."""
    source = {"path": path}
    for title, replay in (("whole table", None), ("one day", 0), ("365 days", 364)):
        when = {} if replay is None else {"run_date": DAY, "replay": replay}
        with tempfile.TemporaryDirectory() as results:
            times = []
            for samples, store in (({"failed": 0}, False), ({"failed": 0}, True), ({}, True)):
                work = partial(
                    dq_spark.run, job(source, bool(when), samples=samples), spark, results=results, store=store, **when
                )
                work()
                times.append(median(work))
        checks, stored, sampled = times
        row(
            title,
            f"{checks:.2f} s",
            f"+{stored - checks:.2f} s",
            f"+{sampled - stored:.2f} s ({(sampled - stored) / checks:.0%})",
        )
