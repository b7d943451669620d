"""The known answers against real engines, and what a run and the command make of a dialect that is broken."""

import json
import re

import duckdb
import pytest

import dq_spark
from dq_spark.config.sources import Connection
from dq_spark.engines.jdbc import JdbcEngine
from dq_spark.engines.spark import SparkEngine
from dq_spark.sql.columns import Kind
from dq_spark.sql.dialects import dialects
from dq_spark.sql.fragment import sql
from dq_spark.sql.proof.proving import FAMILIES, Proof
from scripts.servers import PASSWORD, free_port
from tests.running import by_rule, cli, samples_in, session_settings, write_job


def test_spark_gives_every_known_answer(spark):
    engine = SparkEngine(spark)
    proof = Proof(engine.dialect)
    settings = {"ansi.enabled": "false", "session.timeZone": "UTC", "codegen.wholeStage": "false"}
    with session_settings(spark, {f"spark.sql.{name}": value for name, value in settings.items()}):
        found = {probe: proof.finding(probe, family, engine.fetch) for family in FAMILIES for probe in family.probes}
    assert [each.detail for each in found.values() if each.detail] == []
    assert {probe.features for probe, each in found.items() if each.status == "refused"} == {("packed",), ("in_utc",)}


def test_a_database_gives_every_known_answer_or_the_manual_says_that_it_differs(spark, database):
    if database.name == "duckdb":
        duckdb.connect(database.file).close()
    connection = {"url": f"jdbc:duckdb:{database.file}"} if database.name == "duckdb" else database.server.connection
    engine = JdbcEngine(SparkEngine(spark), Connection(**connection))
    families = engine.findings()
    assert engine.is_trusted
    found = {probe: each for family in families.values() for probe, each in family.items()}
    failed = {probe: each for probe, each in found.items() if each.detail}
    if database.name == "mysql":  # which has no MD5, and whose driver heeds the case of its properties' names
        assert engine.fetch(sql("SELECT CONCAT(@@time_zone, ' ', @@transaction_read_only) AS told"))[0][0] == "+00:00 1"
        failed = {probe: each for probe, each in failed.items() if probe.features != ("sql:md5",)}
    assert [
        each.detail for probe, each in failed.items() if each.status != "wrong" or not probe.follows_collation
    ] == []
    assert bool(failed) == (database.name in ("postgres", "mariadb", "mysql"))  # in the C locale É has no lower case
    assert sum(each.status == "holds" for each in found.values()) > 0.9 * len(found)


@pytest.fixture(scope="module")
def codes(postgres):
    postgres.server.execute(
        "CREATE TABLE codes AS SELECT 1 id, 'ab   ' code, '4111' card, DATE '2024-03-01' AS day, 7 n, 2 m"
    )
    return {"table": "codes", "connection": postgres.server.connection}


@pytest.fixture
def broken(monkeypatch):
    """PostgreSQL with the slips that an untested dialect could have. Each would make a failing rule pass."""
    postgres = dialects()["postgres"]
    monkeypatch.setattr(postgres, "length", lambda self, text: sql("LENGTH(RTRIM({}))", text))
    monkeypatch.setattr(postgres, "passes_luhn", lambda self, digits: sql("NO_SUCH_FUNCTION({})", digits))
    monkeypatch.setattr(postgres, "spellings", postgres.spellings | {"div": "ROUND({0} * 1.0 / NULLIF({1}, 0))"})
    return lambda: monkeypatch.setattr(postgres, "tested_live", False)


RULES = [
    {"length": "code", "max": 2, "name": "length"},
    {"formula": "n div m = 4", "name": "div"},
    {"valid": "card", "type": "credit_card", "name": "card"},
    {"match": "code", "regex": "^x", "name": "match"},
    {"formula": "n / m = 3.5", "name": "quotient"},
    {"not_null": "id", "name": "id"},
]


def probes_sent(server, start):
    logged = server.log.read_bytes()[start:].decode()
    return [text for text in re.split("LOG:  ", logged) if "dq__given" in text and "WHERE 1=0" not in text]


def test_a_wrong_answer_makes_errors_of_the_rules_that_need_it_and_of_no_others(spark, postgres, codes, broken):
    job, start = {"name": "t", "source": codes, "explain": False}, postgres.server.log.stat().st_size
    (trusted,) = dq_spark.run(job | {"rules": RULES[:2]}, spark, store=False).runs
    assert (trusted.status, probes_sent(postgres.server, start)) == ("passed", [])
    broken()
    results = by_rule(dq_spark.run(job | {"rules": RULES}, spark, store=False).runs[0])
    assert [each.status for each in results.values()] == ["error", "error", "error", "failed", "passed", "passed"]
    assert "cannot count characters" in results["length"].message
    assert "-7 div 2 gave -4, not -3" in results["div"].message
    assert re.search("check card numbers.*could not run.*no_such_function", results["card"].message)


def test_another_database_behind_postgresqls_driver_is_told_by_its_version(spark, postgres, codes):
    postgres.server.execute(
        "CREATE SCHEMA other; GRANT USAGE ON SCHEMA other TO PUBLIC;"
        "CREATE FUNCTION other.version() RETURNS TEXT AS $$ SELECT 'CockroachDB CCL v24.1.0' $$ LANGUAGE SQL;"
        "CREATE FUNCTION other.char_length(TEXT) RETURNS INT AS $$ SELECT LENGTH(RTRIM($1)) $$ LANGUAGE SQL"
    )
    other = codes["connection"] | {"options": {"currentSchema": "other,pg_catalog,public"}}
    job = {"name": "t", "source": codes | {"connection": other}, "rules": [RULES[0], RULES[-1]], "explain": False}
    start = postgres.server.log.stat().st_size
    runs = dq_spark.run([job, job | {"name": "u"}], spark, store=False).runs
    assert [[each.status for each in run.results] for run in runs] == [["error", "passed"]] * 2
    assert "cannot count characters" in runs[0].results[0].message
    logged = postgres.server.log.read_bytes()[start:].decode().splitlines()
    assert sum("dq__version" in line and "WHERE 1=0" not in line for line in logged) == 1


def test_slices_and_monitors_are_proven_too_and_jobs_share_the_proof(spark, postgres, codes, monkeypatch, tmp_path):
    dialect = dialects()["postgres"]
    monkeypatch.setattr(dialect, "tested_live", False)
    monkeypatch.setattr(dialect, "date", lambda self, day: sql("(DATE '{}' + 1)", day))
    jobs = {
        "plain": {},
        "sliced": {"time_slice": {"column": "day"}},
        "filtered": {"filter": {"column": "day", "operator": "=", "value": "2024-03-01"}},
        "watched": {"monitors": [{"freshness": {"column": "day", "where": "day > '2024-01-01'"}}]},
    }
    for name, more in jobs.items():
        write_job(tmp_path, json.dumps({"name": name, "source": codes, "rules": RULES[-1:], **more}), f"{name}.yaml")
    start = postgres.server.log.stat().st_size
    printed = cli("run", tmp_path, "--no-store", "--json")
    runs = {run["job"]: run for run in json.loads(printed.out)["runs"]}
    assert {name: run["status"] for name, run in runs.items()} == dict.fromkeys(jobs, "error") | {"plain": "passed"}
    assert all("cannot write dates" in json.dumps(runs[name]) for name in list(jobs)[1:])
    sent = [re.sub(r"^.*?\*/|\n\d{4}-.*$", "", text, flags=re.DOTALL) for text in probes_sent(postgres.server, start)]
    assert 0 < len(sent) == len(set(sent)) < 6


def test_the_command_says_what_holds(spark, postgres, broken, tmp_path, monkeypatch):
    broken()
    good = postgres.server.connection
    absent = {"url": f"jdbc:postgresql://127.0.0.1:{free_port()}/x;password={PASSWORD}"}
    write_job(tmp_path, json.dumps({"shop": good, "absent": absent}), "connections.yaml")
    monkeypatch.chdir(tmp_path)
    printed = cli("check-connection", "shop")
    assert printed.status == 1
    assert "WRONG     count characters: the probe with 'ab  ' gave 2, not 4" in printed.out
    assert "FAILED    check card numbers" in printed.out
    assert re.search("holds +compare text exactly", printed.out)
    unreachable = cli("check-connection", "absent")
    assert (unreachable.status, "cannot be reached" in unreachable.err) == (3, True)
    assert PASSWORD not in str((printed, unreachable))
    assert cli("check-connection", "shpo").status == 2


def test_values_that_would_cross_wrongly_cost_samples_a_pullup_and_a_comparison(spark, codes, monkeypatch, tmp_path):
    dialect, own = dialects()["postgres"], dialects()["postgres"].portable

    def portable(self, value):
        return sql("RTRIM({})", value.sql) if value.kind is Kind.TEXT else own(self, value)

    monkeypatch.setattr(dialect, "tested_live", False)
    monkeypatch.setattr(dialect, "portable", portable)
    copy = {"query": "SELECT 1 id, 'ab' code", "connection": codes["connection"]}
    rules = [RULES[0], {"reconcile": "copy", "key": "id", "compare": ["code"], "name": "same"}]
    job = {"name": "t", "source": codes, "tables": {"copy": copy}, "rules": rules, "explain": False}
    outcome = dq_spark.run(job, spark, results=tmp_path)
    assert ([each.status for each in outcome.runs[0].results], outcome.problems) == (["failed", "error"], ())
    assert samples_in(tmp_path) == {}
    (pulled,) = dq_spark.run(job | {"mode": "pullup"}, spark, store=False).runs
    assert (pulled.status, "cannot hand values over (text)" in pulled.message) == ("error", True)
