"""`changes: since_last_run` checks every new row once, and everything where it cannot tell what is new."""

import os
import shutil
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import dq_spark
from dq_spark.config.settings import Results
from dq_spark.store.location import Location
from dq_spark.store.reading import stored_samples
from tests.running import by_rule, cli, stored

POSITIVE = {"greater_than": "amount", "value": 0, "name": "positive"}
KEY = {"unique": "id", "name": "key"}


def rows(*pairs, day="a"):
    ids, amounts = zip(*pairs, strict=True)
    return pa.table({"id": ids, "amount": amounts, "day": [day] * len(ids)})


@pytest.fixture
def check(spark, tmp_path):
    """Run and store a job on the changes of the folder `t`."""

    def run(rules=(POSITIVE,), source=None, settings=(), **arguments):
        source = {"changes": "since_last_run"} | (source or {"path": str(tmp_path / "t")})
        job = {"name": "j", "source": source, "rules": list(rules), "explain": False, **dict(settings)}
        (run,) = dq_spark.run(job, spark, results=tmp_path / "results", **arguments).runs
        return run

    return run


def seen(run):
    return run.status, run.row_count, run.batch


def test_appended_rows_are_checked_once_and_a_retry_stays_red(spark, tmp_path, check):
    table, rules = tmp_path / "t", [POSITIVE, KEY]
    write_deltalake(table, rows((1, 5), (2, 5)))
    assert seen(check(rules)) == ("passed", 2, "changes 1")
    write_deltalake(table, rows((3, -1)), mode="append")
    DeltaTable(table).optimize.compact()
    write_deltalake(table, rows((1, 7)), mode="append")
    assert seen(check(rules, store=False)) == ("failed", 2, "changes 2")
    failed = check(rules)
    assert (seen(failed), failed.message) == (("failed", 2, "changes 2"), "checked the changes since version 0")
    assert [spark.sql(result.failing_sql).collect()[0].id for result in failed.results] == [3, 1]

    DeltaTable(table).optimize.compact()
    retried = check(rules)
    assert (seen(retried), retried.results) == (seen(failed), failed.results)
    location = Location(spark, Results(path=str(tmp_path / "results")))
    assert [(s.rule, s.row["id"]) for s in stored_samples(location, [retried], 5) if s.rule == "key"] == [("key", 1)]

    write_deltalake(table, rows((4, 5)), mode="append")
    assert seen(check([*rules, {"not_null": "nope"}])) == ("error", 1, "changes 3")
    assert seen(check(rules)) == ("passed", 1, "changes 3")
    assert cli("status", "--results", tmp_path / "results").status == 1  # the day's earlier failure is not hidden


def test_a_retry_stays_red_though_good_rows_came_meanwhile(tmp_path, check):
    (tmp_path / "t").mkdir()

    def after_load(id, amount, as_of):
        pq.write_table(rows((id, amount)), tmp_path / f"t/{id}.parquet")
        return seen(check(as_of=as_of))[:2]

    assert after_load(1, 5, "2024-03-01T06:00:00Z") == ("passed", 1)
    assert after_load(2, -1, "2024-03-02T06:00:00Z") == ("failed", 1)
    assert after_load(3, 5, "2024-03-02T06:00:00Z") == ("failed", 2)
    assert after_load(4, 5, "2024-03-03T06:00:00Z") == ("passed", 1)


def test_a_retry_stays_red_though_other_runs_came_between(tmp_path, check):
    def load(id, amount):
        write_deltalake(tmp_path / "t", rows((id, amount)), mode="append")

    def scheduled():
        return seen(check(as_of="2024-03-02T06:00:00Z"))

    load(1, 5)
    check()
    load(2, -1)
    assert scheduled() == ("failed", 1, "changes 2")
    assert seen(check()) == ("failed", 1, "changes 2")
    load(3, 5)
    assert scheduled() == ("failed", 2, "changes 3")
    load(4, 5)
    assert seen(check()) == ("passed", 1, "changes 4")
    assert scheduled() == ("failed", 3, "changes 5")
    assert seen(check(full=True)) == ("failed", 4, "changes 6")
    assert scheduled() == ("failed", 3, "changes 7")  # which must not take the number of an earlier batch
    DeltaTable(tmp_path / "t").delete("id = 2")
    assert scheduled() == ("passed", 2, "changes 8")


@pytest.mark.parametrize(("feed", "updated"), [("true", 1), ("false", 2)])
def test_updates_and_deletes_by_name(spark, tmp_path, check, feed, updated):
    table, name = tmp_path / "t", f"changed_{feed}"
    both = pa.concat_tables([rows((1, 5), (2, 5)), rows((3, 5), day="b c")])
    write_deltalake(table, both, partition_by=["day"], configuration={"delta.enableChangeDataFeed": feed})
    spark.sql(f"DROP TABLE IF EXISTS {name}")
    spark.sql(f"CREATE TABLE {name} USING delta LOCATION '{table}'")
    assert seen(check(source={"table": name})) == ("passed", 3, "changes 1")
    DeltaTable(table).update({"amount": "-1"}, predicate="id = 1")
    assert seen(check(source={"table": name})) == ("failed", updated, "changes 2")
    DeltaTable(table).delete("day = 'b c'")
    assert seen(check(source={"table": name})) == ("failed", updated, "changes 3")  # the bad row is still there


def test_rows_that_another_filter_left_out_are_not_skipped(tmp_path, check):
    by_day = {"filter": {"sql": "day = '${day}'"}, "batch": "${day}"}
    write_deltalake(tmp_path / "t", pa.concat_tables([rows((1, 5)), rows((2, -1), day="b")]))
    assert check(settings=by_day, vars={"day": "a"}).status == "passed"
    write_deltalake(tmp_path / "t", rows((3, 5), day="b"), mode="append")
    assert seen(check(settings=by_day, vars={"day": "b"})) == ("failed", 2, "b, changes 2")


def test_a_rule_on_the_whole_table_is_judged_though_nothing_came(tmp_path, check):
    known = {"references": "id", "table": "ids", "scope": "table"}
    settings = {"tables": {"ids": {"path": str(tmp_path / "ids")}}}
    for table in ("t", "ids"):
        write_deltalake(tmp_path / table, rows((1, 5), (2, 5)))
    assert check([known], settings=settings).status == "passed"
    DeltaTable(tmp_path / "ids").delete("id = 1")
    assert seen(check([known], settings=settings)) == ("failed", 2, "changes 1")


def test_mapped_columns_and_deletion_vectors_with_too_many_files_to_store(spark, tmp_path, check, monkeypatch):
    monkeypatch.setattr("dq_spark.sources.delta_changes.MAX_STORED_FILES", 0)
    table, features = f"delta.`{tmp_path}/t`", "delta.columnMapping.mode = 'name', delta.enableDeletionVectors = true"
    first = "SELECT id, 5 AS amount FROM RANGE(0, 9, 1, 1)"
    spark.sql(f"CREATE TABLE {table} USING delta TBLPROPERTIES ({features}) AS {first}")
    assert "files" not in check().checkpoint["until"]
    spark.sql(f"INSERT INTO {table} VALUES (9, 5)")
    assert seen(check()) == ("passed", 1, "changes 2")
    spark.sql(f"UPDATE {table} SET amount = -1 WHERE id = 3")
    assert seen(check()) == ("failed", 1, "changes 3")


def restored(table):
    DeltaTable(table).restore(0)


def replaced(table):
    shutil.rmtree(table)
    for pair in ((1, -1), (2, 5), (3, 5)):
        write_deltalake(table, rows(pair), mode="append")


def vacuumed(table):
    write_deltalake(table, rows((4, -1)), mode="append")
    DeltaTable(table).optimize.compact()
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)


@pytest.mark.parametrize("upset", [restored, replaced, vacuumed])
def test_what_cannot_be_proved_leads_to_a_full_check(tmp_path, check, upset):
    table = tmp_path / "t"
    write_deltalake(table, rows((1, -1), (2, 5), (3, 5)))
    DeltaTable(table).delete("id = 1")
    assert check().status == "passed"
    upset(table)
    run = check()
    assert seen(run) == ("failed", 3, "changes 2")
    assert run.message.startswith("checked every row, since what changed is not known")


def test_a_table_that_stalls_goes_stale_though_its_verdict_stands(tmp_path, check):
    write_deltalake(tmp_path / "t", rows((1, 5), day="2020-01-01"))
    settings = {"monitors": [{"freshness": {"column": "day", "max_age": "36500d"}}]}
    first, again = (by_rule(check(settings=settings)) for _ in range(2))
    assert again["positive"] == first["positive"]
    assert again["freshness"].observed > first["freshness"].observed
    assert replace(again["freshness"], observed=0, message="") == replace(first["freshness"], observed=0, message="")


def test_a_folder_gives_its_new_and_rewritten_files(tmp_path, check):
    folder, rules = tmp_path / "t", [POSITIVE, KEY]
    folder.mkdir()
    (folder / "a.csv").write_text("id,amount\n1,5.25\n2,5\n")
    assert seen(check(rules)) == ("passed", 2, "changes 1")
    for name, row in (("b, [1].csv", "2,5"), ("c.csv", "3,-1")):
        (folder / name).write_text(f"id,amount\n{row}\n")
        os.utime(folder / name, (0, 0))  # as after a move
    run = check(rules)
    assert (seen(run), [result.failed_rows for result in run.results]) == (("failed", 2, "changes 2"), [1, 1])
    shutil.rmtree(folder)
    folder.mkdir()
    assert seen(check(rules)) == ("failed", 2, "changes 2")


def test_new_files_keep_their_partition_columns(tmp_path, check):
    def write(day, *pairs):
        (tmp_path / f"t/day={day}").mkdir(parents=True, exist_ok=True)
        pq.write_table(rows(*pairs).drop_columns("day"), tmp_path / f"t/day={day}/part.parquet")

    rules = [{"equal": "day", "value": "a"}]
    write("a", (1, 5)), write("z", (9, 5))
    check(rules)
    write("a", (1, 5), (2, 5)), write("b", (3, 5))
    run = check(rules)
    assert (run.row_count, run.results[0].failed_rows, run.message) == (3, 1, "checked 2 new or changed files")
    assert check(rules, full=True).row_count == 4
    assert len({run["batch"] for run in stored(tmp_path / "results", "runs")}) == 3


@pytest.mark.parametrize(
    ("keys", "word"),
    [
        ({"time_slice": {"column": "d"}}, "no time_slice"),
        ({"tables": {"other": {"table": "u", "changes": "since_last_run"}}}, "only to the job's source"),
        ({"source": {"query": "select 1", "changes": "since_last_run"}}, "only to a Delta or Iceberg table"),
    ],
)
def test_refusals(keys, word):
    with pytest.raises(dq_spark.JobError, match=word):
        dq_spark.load_job({"name": "j", "source": {"table": "t", "changes": "since_last_run"}} | keys)
