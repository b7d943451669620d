"""A table is checked as it is now, whatever the caller's session remembers of it."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import dq_spark
from tests.sources.opened import read, write_parquet

pytestmark = pytest.mark.classic


@pytest.fixture
def add(spark, tmp_path, format):
    """Adds a row to the table, from outside the session. It starts with row 0."""

    def add(n):
        if format == "delta":
            write_deltalake(tmp_path, pa.table({"id": [n]}), mode="append")
        else:
            write_parquet(tmp_path / f"{n}.parquet", id=[n])

    add(0)
    spark.sql(f"create table listed using {format} location '{tmp_path}'")
    yield add
    for view in ("of_listed", "by_sql", "by_frame", "global_temp.shared"):
        spark.sql(f"drop view if exists {view}")
    spark.sql("drop table listed")


def rows_seen(spark, df):
    return dq_spark.run({"name": "t", "rules": [{"not_null": "id"}]}, spark, df, store=False).runs[0].row_count


@pytest.mark.parametrize(("format", "is_cached"), [("parquet", True), ("delta", True), ("parquet", False)])
def test_a_table_has_the_rows_that_others_added_however_it_is_reached(spark, tmp_path, add, is_cached):
    spark.sql("create view of_listed as select * from listed")
    spark.sql("create temporary view by_sql as select * from listed where id >= 0")
    spark.sql("create global temporary view shared as select * from by_sql")
    spark.table("listed").select("id").createTempView("by_frame")
    sources = [{"table": name} for name in ("listed", "of_listed", "by_sql", "by_frame", "global_temp.shared")]
    sources += [{"query": "select * from listed"}, {"query": "select * from by_frame"}, {"path": str(tmp_path)}]
    seen = []
    for n, source in enumerate([*sources, None], 1):
        spark.sql("cache table listed") if is_cached else spark.table("listed").inputFiles()
        add(n)
        seen.append(len(read(spark, **source)) if source else rows_seen(spark, spark.table("listed")))
    assert seen == list(range(2, len(sources) + 3))
    assert spark.catalog.isCached("listed") == is_cached


@pytest.mark.parametrize("format", ["delta"])
def test_so_has_any_table_that_a_rule_reads(spark, tmp_path, add):
    by_path = f"delta.`{tmp_path}`"
    cases = [("listed", "banned", {"banned": spark.table("listed").distinct()}), ("listed", "listed", {})]
    cases.append(("listed", "identifier('list' || 'ed')", {}))
    for n, (cached, name, frames) in enumerate([*cases, (by_path, by_path, {})], 1):
        spark.sql(f"cache table {cached}")
        add(n)
        job = {"name": "t", "explain": False, "rules": [{"sql": f"select id from @dataset join {name} using (id)"}]}
        (run,) = dq_spark.run(job, spark, spark.range(1, 9), tables=frames, store=False).runs
        spark.sql(f"uncache table {cached}")
        assert run.results[0].failed_rows == n, name


@pytest.mark.parametrize("format", ["parquet"])
def test_rows_that_the_caller_computed_and_cached_are_kept_and_so_are_a_frames_files(spark, tmp_path, add):
    own, of_files = spark.table("listed").selectExpr("id + 1 id").cache(), spark.read.parquet(str(tmp_path))
    own.createTempView("by_frame")
    own.count()
    add(1)
    assert (rows_seen(spark, own), read(spark, table="by_frame"), rows_seen(spark, of_files)) == (1, [(1,)], 1)
