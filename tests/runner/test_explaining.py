"""Causes in whole runs on Spark, and the explain command."""

import json

import duckdb
import pytest

from dq_spark.errors import RuleError
from dq_spark.runner import explaining
from tests.running import cli, results_of, runs_of, write_job

DATA = """
    select id, concat('c', id % 7) country, named_struct('os', concat('os', id % 3)) device,
        if(id % 7 = 2, null, 1) amount, if(id % 3 = 1, null, 1) size
    from range(2100)"""
NOT_NULL = [{"not_null": "amount", "name": "r"}]


def wheres(result):
    return [cause["where"] for cause in result.causes]


def test_a_field_is_a_cause_and_a_masked_column_is_none(spark):
    found = results_of(spark, DATA, [*NOT_NULL, {"not_null": "size", "name": "s"}], mask=["country"])
    assert (wheres(found["r"]), wheres(found["s"])) == ([], [{"device.os": "os1"}])


def test_a_rule_that_fails_only_in_a_segment_has_causes(spark):
    result = results_of(spark, DATA, [{**NOT_NULL[0], "tolerance": "50%"}], segment_by=["country"])["r"]
    assert (result.failed_segments, wheres(result)) == (1, [{"country": "c2"}])


def test_an_incident_that_opens_in_a_caught_up_day_has_causes_and_its_alert_names_them(spark, tmp_path, receiver):
    data = """
        select id, date_add(date '2024-03-01', int(id % 5)) day, concat('c', id % 7) country,
            if(id % 5 in (1, 2) and id % 7 = 2 + id % 5, null, 1) amount from range(3500)"""
    job = {"time_slice": {"column": "day"}, "rules": NOT_NULL, "alerts": [{"to": f"http://{receiver.host}/"}]}
    runs_of(spark, data, job, as_of="2024-03-01T23:00:00Z", results=tmp_path)
    runs = runs_of(spark, data, job, as_of="2024-03-05T23:00:00Z", results=tmp_path)
    failed = [(run.run_date.day, each) for run in runs for each in run.results if each.status == "failed"]
    assert [(day, each.causes and wheres(each)) for day, each in failed] == [(2, [{"country": "c3"}]), (3, None)]
    assert "Look at country." in receiver.requests[0]["message"]


def test_nothing_is_read_for_causes_unless_wanted_and_their_failure_costs_no_verdict(spark, monkeypatch):
    def broken(*arguments):
        raise RuleError("[CAST_INVALID_INPUT] hunter2")

    monkeypatch.setattr(explaining, "survey", broken)
    for rules, job in ((NOT_NULL, {"explain": False}), ([{**NOT_NULL[0], "tolerance": "50%"}], {})):
        result = results_of(spark, DATA, rules, **job)["r"]
        assert (result.causes, result.details) == (None, None)
    result = results_of(spark, DATA, NOT_NULL)["r"]
    assert (result.status, result.failed_rows, result.causes) == ("failed", 300, None)
    assert "CAST_INVALID_INPUT" in result.details["no_causes"]
    assert "hunter2" not in str(result)


def test_the_file_is_a_cause_unless_its_path_tells_a_masked_value(spark, tmp_path):
    for number in range(3):
        (folder := tmp_path / "t" / f"site=s{number // 2}").mkdir(parents=True, exist_ok=True)
        query = (
            f"select i + {number} * 200 as id, if({number} = 1 and i % 2 = 0, null, 1) as amount from range(200) t(i)"
        )
        duckdb.sql(query).write_parquet(str(folder / f"part{number}.parquet"))
    job = {"source": {"path": str(tmp_path / "t"), "format": "parquet"}, "rules": NOT_NULL}

    def causes(**more):
        printed = cli("explain", write_job(tmp_path, json.dumps({"name": "t", **job, **more})), "--json")
        return json.loads(printed.out)["runs"][0]["results"][0]["causes"]

    (cause,) = causes()
    assert cause["where"]["source file"].endswith("/site=s0/part1.parquet")
    assert (cause["rows"], cause["failed_rows"], spark.sql(cause["sql"]).count()) == (200, 100, 100)
    assert causes(mask=["site"]) == []


@pytest.fixture
def five_days(tmp_path):
    """On the third, the amounts of one country are missing. On the last, so are the rows of another."""
    duckdb.sql("""
        select i as id, date '2024-01-01' + (i // 700)::int as d, 'c' || i % 7 as country,
            if(i // 700 = 2 and i % 7 = 2, null, 1) as amount
        from range(3500) t(i) where i < 2800 or i % 7 <> 5""").write_parquet(str(tmp_path / "t.parquet"))
    return tmp_path / "t.parquet"


def test_explain_reads_every_column_of_any_slice_in_pullup(spark, duckdb_file, five_days, tmp_path):
    job = {"name": "t", "source": duckdb_file.load(five_days), "mode": "pullup", "time_slice": {"column": "d"}}
    path = write_job(tmp_path, json.dumps(job | {"rules": NOT_NULL}))
    ran = json.loads(cli("run", path, "--run-date", "2024-01-03", "--no-store", "--json").out)
    assert ran["runs"][0]["results"][0]["causes"] == []  # country was not fetched

    write_job(tmp_path, json.dumps(job | {"rules": [{**NOT_NULL[0], "tolerance": "50%"}], "explain": False}))
    printed = cli("explain", path, "--run-date", "2024-01-03", "--rule", "r")
    assert printed.status == 0, printed.err
    assert "100% of the failing rows have country c2, which is 14% of all rows" in printed.out
    assert "No row failed" in cli("explain", path, "--run-date", "2024-01-02").out
    assert not (tmp_path / "dq-results").exists()


@pytest.mark.parametrize("mode", ["spark", "pushdown", "pullup"])
def test_a_volume_alarm_says_which_value_lost_the_rows(spark, duckdb_file, five_days, tmp_path, mode):
    source = {"source": {"path": str(five_days)}} if mode == "spark" else {"source": duckdb_file.load(five_days)}
    job = {"name": "t", **source, "time_slice": {"column": "d"}, "monitors": [{"volume": {"max_change": "8%"}}]}
    path = write_job(tmp_path, json.dumps(job | ({} if mode == "spark" else {"mode": mode})))
    results = ("--results", tmp_path / "results") if mode == "spark" else ("--no-store",)
    sentence = "100% of the missing rows have country c5, which has 0 rows against a usual 100"
    assert sentence in cli("run", path, "--run-date", "2024-01-05", "--replay", "4", *results).out
    if mode == "spark":
        assert sentence in cli("explain", path, *results).out


@pytest.mark.parametrize(
    ("arguments", "message"), [("--rule absent", 'no rule "absent"'), ("--run-date 2024-01-01", "snapshot")]
)
def test_explain_refuses_bad_input_before_any_work(tmp_path, arguments, message):
    path = write_job(tmp_path, "{name: t, source: {path: a.csv}, rules: [{not_null: a}]}")
    printed = cli("explain", path, *arguments.split())
    assert (printed.status, message in printed.err) == (2, True)
