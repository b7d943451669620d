"""What pushdown sends, what it cannot do to a database, and how it fails."""

import json
import re

import duckdb
import pytest

import dq_spark
from dq_spark.config.sources import Connection
from dq_spark.engines.jdbc import JdbcEngine, _with_properties
from dq_spark.engines.schemas import column_of
from dq_spark.engines.spark import SparkEngine
from dq_spark.errors import RuleError
from dq_spark.sql.dialects.databricks import Databricks
from dq_spark.sql.fragment import Sql
from scripts.servers import PASSWORD, free_port
from tests.running import by_rule, cli, samples_in, stored, write_job


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.parquet"
    columns = r"""range::int id, 'x' "a ; --", '\xff\x00'::blob raw, date '2024-01-01' + (range % 2)::int d"""
    duckdb.execute(f"copy (select {columns} from range(4)) to '{path}'")
    return path


def run(spark, source, rules, **job):
    return dq_spark.run({"name": "t", "source": source, "rules": rules, **job}, spark, store=False).runs[0]


def statements(server, action):
    """What the server logged while the action ran, less the probes for a schema and for its version."""
    start = server.log.stat().st_size
    action()
    logged = re.findall(r"execute \S+: /\* \w+ \*/ +(SELECT .*)", server.log.read_bytes()[start:].decode())
    return [text for text in logged if "dq__query" in text and not re.search("WHERE 1=0$|PG_TYPEOF|dq__version", text)]


@pytest.fixture(scope="module")
def events(postgres):
    postgres.server.execute(
        "CREATE TABLE events AS SELECT n AS id, TIMESTAMPTZ '2020-01-01Z' + n * INTERVAL '10 minutes' AS at, "
        "n % 7 AS kind, 'x' AS unread FROM generate_series(0, 199999) n; CREATE INDEX ON events (at); ANALYZE events;"
    )
    rules = [
        {"not_null": "id"},
        {"unique": "id"},
        {"less_than": "kind", "metric": "avg", "value": 4},
        {"sql": "select id from events where kind = 6"},
    ]
    source = {"table": "public.events", "connection": postgres.server.connection}
    return {"name": "t", "source": source, "time_slice": {"column": "at"}, "rules": rules, "explain": False}


def test_a_replay_sends_what_one_day_does_and_uses_the_index(spark, postgres, events, tmp_path):
    server = postgres.server
    day, replay = (
        statements(server, lambda n=n: dq_spark.run(events, spark, run_date="2021-03-01", replay=n, store=False))
        for n in (0, 50)
    )
    assert len(replay) == len(day) == 2
    for statement in replay:
        plan = json.loads(server.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}"))[0]["Plan"]
        assert plan["Actual Rows"] == 51
        assert "events_at_idx" in str(plan)
        assert "Seq Scan" not in str(plan)
    printed = cli(
        "preview", write_job(tmp_path, json.dumps(events)), "--run-date", "2021-03-01", "--replay", 50, "--queries"
    )
    previewed = re.findall(r"-- Query \d+\n(.*);", printed.out)
    assert sorted(re.search(r"FROM \((.*)\) dq__query", statement)[1] for statement in replay) == sorted(previewed)


@pytest.mark.classic
def test_pullup_reads_the_slice_and_the_needed_columns_once(spark, postgres, events):
    job, runs = events | {"mode": "pullup"}, []
    (sent,) = statements(
        postgres.server, lambda: runs.extend(dq_spark.run(job, spark, run_date="2021-03-01", store=False).runs)
    )
    assert (runs[0].mode, runs[0].row_count, runs[0].score) == ("pullup", 144, 75)
    assert "2021-03-01" in sent
    assert "unread" not in sent
    job["source"] = job["source"] | {"options": {"partitionColumn": "ID", "numPartitions": 3}}
    parts = statements(
        postgres.server, lambda: runs.extend(dq_spark.run(job, spark, run_date="2021-03-01", store=False).runs)
    )
    assert (runs[1].row_count, len(parts)) == (144, 4)  # the bounds, then each part


@pytest.mark.smoke
def test_the_driver_gets_properties_whose_names_have_capitals(spark, postgres, mariadb):
    for database, options, asked, answer in (
        (postgres, {"currentSchema": "pg_catalog"}, "CURRENT_SETTING('search_path')", "pg_catalog"),
        (mariadb, {"sessionVariables": "group_concat_max_len=777"}, "CONCAT(@@group_concat_max_len)", "777"),
    ):
        engine = JdbcEngine(SparkEngine(spark), Connection(**database.server.connection | {"options": options}))
        assert engine.fetch(Sql(f"SELECT {asked} AS told"))[0][0] == answer


def test_properties_reach_a_url_only_if_they_need_to_and_are_no_secret():
    given = {"PWD": "a", "apiKey": "b", "sslPassword": "c", "sessionInitStatement": "d", "ssl": "e", "appName": "f/g h"}
    assert _with_properties("jdbc:x", given) == "jdbc:x?appName=f/g%20h"


def test_a_rule_cannot_write_even_through_a_function(spark, postgres, mariadb):
    postgres.server.execute(
        "CREATE TABLE victim AS SELECT 1 a;"
        "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM victim; SELECT 1' LANGUAGE sql"
    )
    mariadb.server.execute(
        "CREATE TABLE victim AS SELECT 1 a;\nDELIMITER //\n"
        "CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM victim; RETURN 1; END //"
    )
    for database in (postgres, mariadb):
        source = {"query": "SELECT 1 AS a", "connection": database.server.connection}
        found = run(spark, source, [{"sql": "select wipe() w from t where wipe() = 1"}, {"formula": "wipe() = 1"}])
        assert all(re.search("(?i)read.only", result.message) for result in found.results)
        found = run(spark, source | {"query": "SELECT a FROM (SELECT wipe() AS a) w"}, [{"not_null": "a"}])
        assert found.status == "error"
        assert database.server.execute("SELECT COUNT(*) FROM victim;").strip() == "1"


def test_duckdb_is_opened_read_only(spark, duckdb_file, small):
    found = run(spark, duckdb_file.load(small), [{"formula": "current_setting('access_mode') = 'read_only'"}])
    assert found.status == "passed"


def test_hand_written_queries_native_sql_and_binary_samples(spark, database, small, tmp_path):
    table = database.load(small)
    query = f"WITH some_rows AS (SELECT * FROM {table['table']} WHERE id < ${{n}})"
    query += " SELECT id, raw, id + 1, d FROM some_rows; -- ok"
    native = {"postgres": "id::text ~ '^2'", "duckdb": "id // 2 = 1", "trino": "id / 2 = 1"}.get(
        database.name, "id DIV 2 = 1"
    )
    job = {
        "name": "t",
        "vars": {"n": 3},
        "dialect": database.name,
        "source": {"query": query, "connection": table["connection"]},
        "rules": [{"sql": f"select raw, d from t where {native}", "name": "native"}, {"unique": "raw", "name": "raw"}],
    }
    (found,) = dq_spark.run(job, spark, results=tmp_path / "results").runs
    assert [result.failed_rows for result in found.results] == [1, 3]
    assert samples_in(tmp_path / "results")["native", False] == [{"raw": "FF00", "d": "2024-01-01", "id": 2}]
    if database.name != "duckdb":
        assert (
            len(database.server.execute(by_rule(found)["raw"].failing_sql.replace("dq__rows.*", "id") + ";").split())
            == 3
        )


def test_names_values_and_variables_stay_text(spark, database, small):
    hostile = "x' OR '1'='1' \\' -- "
    rules = [
        {"equal": "a ; --", "value": hostile},
        {"formula": "`a ; --` = '${v}' or `a ; --` = ${v}"},
        {"not_in_set": "a ; --", "values": [hostile, "x"]},
    ]
    assert [result.failed_rows for result in run(spark, database.load(small), rules, vars={"v": hostile}).results] == [
        4
    ] * 3


def test_wide_suites_are_split(spark, postgres, small):
    rules = [{"less_than": "id", "value": n} for n in range(1700)]  # PostgreSQL takes 1,664 columns
    assert [result.failed_rows for result in run(spark, postgres.load(small), rules).results] == [4, 3, 2, 1] + [
        0
    ] * 1696


def test_what_a_database_cannot_do_alike_is_that_rules_error(spark, mariadb, small):
    rules = [{"formula": "initcap(`a ; --`) = 'A'"}, {"match": "a ; --", "regex": r"\p{L}"}, {"not_null": "id"}]
    results = run(spark, mariadb.load(small), rules).results
    assert [result.status for result in results] == ["error", "error", "passed"]
    assert all("MariaDB cannot" in result.message for result in results[:2])


def test_failures_are_short_stored_and_hold_no_password(spark, postgres, mariadb, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("WRONG", "wrong-Pa55")
    good = postgres.server.connection
    sources = {
        "password authentication failed": {"connection": good | {"password": "${env:WRONG}"}},
        "Access denied": {"connection": mariadb.server.connection | {"password": "${env:WRONG}"}},
        "refused": {"connection": {"url": f"jdbc:postgresql://127.0.0.1:{free_port()}/x?password={PASSWORD}"}},
        "class path": {"connection": good | {"driver": "no.such.Driver"}},
        "UNSET_PASSWORD is not set": {"connection": good | {"password": "${env:UNSET_PASSWORD}"}},
        '"nowhere" does not exist': {"connection": good},
        "query_timeout": {"query": "SELECT 1 a FROM pg_sleep(20)", "connection": good | {"query_timeout": "1s"}},
        "terminating connection": {"query": "SELECT 1 a WHERE hang_up()", "connection": good},
    }
    postgres.server.execute(
        "CREATE FUNCTION hang_up() RETURNS bool AS 'SELECT pg_terminate_backend(pg_backend_pid())' LANGUAGE sql"
    )
    for index, source in enumerate(sources.values()):
        job = {
            "name": index,
            "source": source if "query" in source else source | {"table": "nowhere"},
            "rules": [{"not_null": "a"}],
        }
        write_job(tmp_path, json.dumps(job), f"jobs/{index}.yaml")
    printed = cli("run", tmp_path / "jobs", "--results", tmp_path / "results", "--parallel", 4)
    runs = sorted(stored(tmp_path / "results", "runs"), key=lambda row: row["job"])
    assert printed.status == 3
    for words, row in zip(sources, runs, strict=True):
        assert (row["status"], words in row["message"], len(row["message"]) < 300) == ("error", True, True), row[
            "message"
        ]
    everything = str((printed, runs, capfd.readouterr()))
    assert PASSWORD not in everything
    assert "wrong-Pa55" not in everything


@pytest.fixture(scope="module")
def times(mariadb, postgres):
    mariadb.server.execute("CREATE TABLE times (zoned TIMESTAMP NULL, plain DATETIME, f FLOAT)")
    postgres.server.execute("CREATE TABLE times (zoned TIMESTAMPTZ, plain TIMESTAMP)")


def hidden_types(spark, database, relation, **types):
    """What is asked on Spark 3.5, which takes the columns for these types."""
    engine = JdbcEngine(SparkEngine(spark), Connection(**database.server.connection))
    columns = [column_of(name, type, engine.dialect) for name, type in types.items()]
    return engine.dialect.hidden_types(Sql(relation), columns, engine.fetch)


def test_zoned_times_are_told_from_local_ones_without_sparks_help(spark, mariadb, postgres, times):
    local = "timestamp_ntz"
    query = "(select max(z) a, max(plain) b from (select zoned z, plain from times) t)"
    for database in (mariadb, postgres):
        assert hidden_types(spark, database, "times", zoned=local, plain=local) == {"zoned": "timestamp"}
        assert hidden_types(spark, database, query, a=local, b=local) == {"a": "timestamp"}
    query = "(select cast(zoned as datetime) zoned, f, f * 2 g from times)"
    assert hidden_types(spark, mariadb, query, zoned=local, f="double", g="double") == {"f": "float"}
    with pytest.raises(RuleError, match='whether "a" is a TIMESTAMP or a DATETIME'):
        hidden_types(spark, mariadb, "(select coalesce(zoned, plain) a from times)", a=local)


def test_databricks_is_asked_for_its_types_in_sql_that_spark_can_stand_in_for(spark):
    query = (
        "SELECT ARRAY(1) xs, NAMED_STRUCT('a', 1.5, 'b', MAP('k', 1)) box, 1.25 `net, in (%)`, NOW() `at: utc`, "
        "LOCALTIMESTAMP() local"
    )
    found = Databricks().column_types(Sql(query), lambda asked: spark.sql(asked.text).collect())
    assert found == [(field.name, field.dataType.simpleString()) for field in spark.sql(query).schema]
