"""What is asked of a database, and what only a database can hold."""

import pytest

import dq_spark
from dq_spark.reconcile import narrowing
from dq_spark.sql.dialects import dialects
from tests.running import by_rule

ROWS = "SELECT id, DATE '2024-01-01' + id % 4 AS day, CAST(id AS TEXT) AS note FROM GENERATE_SERIES(1, 8000) id"
ON_SPARK = "select id, date_add(date '2024-01-01', int(id % 4)) day, string(id) note from range(1, 8001)"


@pytest.fixture(scope="module")
def sold(postgres):
    postgres.server.execute(f"CREATE TABLE sold AS {ROWS}; UPDATE sold SET note = 'x' WHERE id = 4002;")
    return {"table": "sold", "connection": postgres.server.connection}


def test_a_replay_is_one_pass_that_fetches_one_bucket(spark, postgres, sold, fetched, monkeypatch):
    monkeypatch.setattr(narrowing, "TRIAL_ROWS", 0)
    job = {"name": "t", "tables": {"shop": sold}, "time_slice": {"column": "day"}}
    job["rules"] = [{"reconcile": "shop", "key": "id"}]
    runs = dq_spark.run(job, df=spark.sql(ON_SPARK), store=False, run_date="2024-01-03", replay=2).runs
    assert [(r.results[0].rows_checked, r.results[0].failed_rows) for r in runs] == [(2000, 0), (2000, 0), (2000, 1)]
    (only,) = fetched
    assert list(only) == [2] and only[2] < 50


def test_where_most_rows_differ_only_the_trial_is_summed(spark, postgres, sold, fetched, monkeypatch):
    monkeypatch.setattr(narrowing, "TRIAL_ROWS", 0)
    job = {"name": "t", "source": sold, "tables": {"copy": {"query": ON_SPARK.replace("string(id)", "'y'")}}}
    # Spark applies the filter to the database's side too, since PostgreSQL has no such function.
    job |= {"mode": "pullup", "rules": [{"reconcile": "copy", "key": "id", "name": "all"}], "explain": False}
    job["rules"].append({"reconcile": "copy", "key": "id", "where": "crc32(string(id)) >= 0 and id < 9", "name": "few"})
    start = postgres.server.log.stat().st_size
    results = by_rule(dq_spark.run(job, spark, store=False).runs[0])
    assert [result.failed_rows for result in results.values()] == [8000, 8]
    sums = [line for line in postgres.server.log.read_text()[start:].splitlines() if "SHA256(" in line]
    assert sums and all(" BETWEEN " in line for line in sums)
    assert fetched[0] is None


def test_decimals_that_spark_cannot_hold_are_told_apart(spark, postgres):
    pairs = [("'NaN'", "NULL"), ("'NaN'", "'NaN'"), ("1e-25", "2e-25"), ("1e40", "1e40 + 1"), ("1e40", "1e40 + 0.0")]
    pairs += [("'Infinity'", "'-Infinity'"), ("1.50", "1.5")]

    def side(which):
        rows = ", ".join(f"({id}, CAST({pair[which]} AS NUMERIC))" for id, pair in enumerate(pairs))
        return {"query": f"SELECT * FROM (VALUES {rows}) t(id, n)", "connection": postgres.server.connection}

    job = {"name": "t", "source": side(0), "tables": {"o": side(1)}, "rules": [{"reconcile": "o", "key": "id"}]}
    outcome = dq_spark.run(job, spark, store=False, samples=True)
    assert [sample.row["id"] for sample in outcome.samples] == [0, 2, 3, 5]


def test_a_table_of_many_columns_has_checksums_too(spark, postgres, by_checksums):
    def rows(last):
        texts = "".join(f"'t{n}' AS c{n}, " for n in range(120))
        return f"SELECT id, {texts}{last} AS last FROM (VALUES (1), (2)) t(id)"

    theirs = {"query": rows("id"), "connection": postgres.server.connection}
    job = {"name": "t", "tables": {"o": theirs}, "rules": [{"reconcile": "o", "key": "id"}]}
    (run,) = dq_spark.run(job, df=spark.sql(rows("1")), store=False).runs
    assert (run.results[0].details["columns"], by_checksums[0]) == ({"last": 1}, {0: 1})


def test_only_dialects_that_are_tested_live_have_checksums():
    assert {name for name, dialect in dialects().items() if dialect.has_exact_text and not dialect.tested_live} == set()


def test_a_further_table_is_read_with_only_what_its_rule_needs(spark, postgres, sold):
    rule = "select s.id from shop s left join t on s.id = t.id where t.id is null and s.day = '${rd}'"
    job = {"name": "t", "tables": {"shop": sold}, "time_slice": {"column": "day"}, "rules": [{"sql": rule}]}
    start = postgres.server.log.stat().st_size
    frame = spark.sql(f"{ON_SPARK} where id != 5")
    (run,) = dq_spark.run(job | {"profile": True}, df=frame, store=False, run_date="2024-01-02").runs
    assert run.results[0].failed_rows == 1
    (read,) = (
        line
        for line in postgres.server.log.read_text()[start:].splitlines()
        if "sold" in line and "1=0" not in line and "LIMIT 0" not in line
    )
    assert "DATE '2024-01-02'" in read and "note" not in read


def test_text_in_another_encoding_is_compared_by_its_characters(spark, postgres, by_checksums):
    postgres.server.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0;")
    connection = postgres.server.connection | {"url": postgres.server.url.removesuffix("postgres") + "latin"}
    # In LATIN1, the second has the bytes that "é" has in UTF-8.
    theirs = {"query": "SELECT * FROM (VALUES (1, 'é'), (2, 'Ã©')) t(id, name)", "connection": connection}
    job = {"name": "t", "tables": {"o": theirs}, "rules": [{"reconcile": "o", "key": "id"}]}
    (run,) = dq_spark.run(job, df=spark.sql("select id, 'é' name from range(1, 3)"), store=False).runs
    assert (run.results[0].failed_rows, by_checksums[0]) == (1, {0: 1})


def test_a_date_before_the_common_era_does_not_pass_for_one_in_it(spark, postgres):
    theirs = {"query": "SELECT 1 AS id, DATE '2024-03-01 BC' AS day", "connection": postgres.server.connection}
    job = {"name": "t", "tables": {"o": theirs}, "rules": [{"reconcile": "o", "key": "id"}]}
    (result,) = dq_spark.run(job, df=spark.sql("select 1 id, date '2024-03-01' day"), store=False).runs[0].results
    assert result.status == "error" and "holds a value that Spark's date cannot" in result.message
