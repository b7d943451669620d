"""Every rule type gives plain Python's answer, on every engine, for each day of a replay."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import dq_spark
from tests.conformance import things
from tests.conformance.oracle import LOOKUP, RULES
from tests.databases import Files


def disagreements(spark, engine, folder, results=None, **settings):
    rows = things.make_rows(with_nan=engine.name not in ("mariadb", "mysql"))
    pq.write_table(pa.Table.from_pylist(LOOKUP), folder / "lookup.parquet")
    job = {
        "name": "t",
        "vars": {"three": 3},
        "source": engine.load(things.write(rows, folder / "things.parquet")),
        "tables": {"lookup": engine.load(folder / "lookup.parquet")},
        "time_slice": {"column": "at", "timezone": "America/New_York"},
        "key": "id",
        "samples": {"failed": "all"},
        "rules": [rule | {"name": f"r{index}"} for index, (rule, _) in enumerate(RULES)],
        **settings,
    }
    outcome = dq_spark.run(job, spark, run_date="2024-03-11", replay=2, results=results, store=bool(results))
    kept = {}
    for sample in DeltaTable(results / "samples").to_pyarrow_table().to_pylist() if results else ():
        kept.setdefault((sample["run_id"], sample["rule"]), []).append(json.loads(sample["row"]))
    found = {}
    for run in outcome.runs:
        own = [row for row in rows if row["day"] == run.run_date]
        assert (run.row_count, run.message) == (len(own), None)
        for (rule, failing), result in zip(RULES, run.results, strict=True):
            expected = [row["id"] for row in failing(own)]
            if result.failed_rows != len(expected):
                found[str(rule)] = f"{result.failed_rows} rows, not {len(expected)}: {result.message}"
            elif results and sorted(row["id"] for row in kept.get((run.run_id, result.rule), ())) != sorted(expected):
                found[str(rule)] = "other sample rows"
    return found


@pytest.mark.smoke
def test_spark_agrees_with_ansi_mode_on_and_off(either_mode, tmp_path):
    assert disagreements(either_mode, Files(), tmp_path) == {}


def test_every_engine_counts_and_keeps_exactly_the_failing_rows(spark, engine, tmp_path):
    assert disagreements(spark, engine, tmp_path, tmp_path / "results") == {}


def test_rows_pulled_up_from_a_database_give_the_same_answers(spark, database, tmp_path):
    assert disagreements(spark, database, tmp_path, mode="pullup") == {}


@pytest.mark.parametrize("index", range(len(RULES)))
def test_the_table_gives_each_rule_rows_to_pass_or_fail(index):
    """Or agreement would prove little. Two rules are there to pass, or fail, on every row."""
    rule, failing = RULES[index]
    rows = things.make_rows()
    days = [[row for row in rows if row["day"].day == day] for day in (9, 10, 11)]
    failed, total = sum(len(failing(day)) for day in days), sum(map(len, days))
    assert 0 < failed < total or rule.get("value") in ("0.1", "0.1001") or rule == {"not_missing": "at"}
