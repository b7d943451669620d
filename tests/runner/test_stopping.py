"""Alerts for jobs that store no run."""

import os
from datetime import datetime, timedelta, timezone
from socket import gethostname

import pytest

import dq_spark
from dq_spark.config.settings import Results
from dq_spark.errors import DqError, StoreError
from dq_spark.runner import committing, job_run
from dq_spark.runner.alerting import alert_interrupted
from dq_spark.store.location import Location
from dq_spark.store.writing import append_events
from tests.alerts.receiver import receiver as receiver
from tests.running import cli, stored, write_job
from tests.store.records import event_of

INVALID = "- The job is invalid, so nothing was checked. `dq-spark validate` says why."
STOPPED = "- The job was killed or stopped with an error, and may have stored nothing. See its log."
VALID = "name: t\nextends: _team.yaml\nsource: {query: select 1 id}\nrules: [{not_null: id}]\n"


@pytest.fixture
def heard(tmp_path, receiver):
    """Gives the lines that were sent since it was last called. The alert is in `_team.yaml`."""
    alerts = f"alerts: [{{to: 'http://{receiver.host}/s3cret', owner: crm}}]"
    write_job(tmp_path, f"owner: data\nresults: {{path: out}}\n{alerts}", "_team.yaml")

    def lines():
        found = [line for each in receiver.requests for line in each["message"].splitlines() if line[:1] == "-"]
        receiver.requests.clear()
        return found

    return lines


@pytest.mark.parametrize(
    "fault",
    [
        *("monitors: [volum]", "time_slce: {column: d}", "batch: ${unset}", "rules_from: gone.yaml", "owner: [a]"),
        *("monitors: [volume", "tags:\n\t- a", "description: 'open", "name: u", "<<<<<<< HEAD\nmode: a\n======="),
    ],
)
def test_an_invalid_job_is_told_of_once(tmp_path, heard, fault):
    Location(None, Results(path=str(tmp_path / "out"))).prepare()
    job = write_job(tmp_path, VALID + fault)
    assert (cli("run", job, "--no-store").status, cli("validate", job).status, heard()) == (2, 2, [])
    assert [(cli("run", job).status, heard()) for _ in range(2)] == [(2, [INVALID]), (2, [])]
    assert "s3cret" not in str(stored(tmp_path / "out", "events"))


def test_so_is_one_whose_shared_file_is_not_yaml(tmp_path, heard, receiver):
    shared = tmp_path / "_team.yaml"
    shared.write_bytes(b"description: caf\xe9\nmonitors: [volume\n" + shared.read_bytes() + b"\nmask\n")
    with pytest.raises(dq_spark.JobError, match="_team"):
        dq_spark.run(write_job(tmp_path, VALID))
    assert (receiver.requests[0]["runs"][0]["owner"], heard()) == ("data", [INVALID])


def test_invalid_jobs_share_a_digest_that_quotes_no_error_and_make_no_results(tmp_path, heard, receiver):
    for name in "ab":
        write_job(tmp_path, f"name: {name}\nextends: _team.yaml\nmode: hunter2", f"{name}.yaml")
    with pytest.warns(UserWarning, match="hunter2"):
        dq_spark.run(tmp_path)
    (sent,) = receiver.requests
    runs = [(run["job"], run["owner"], run["status"], run["run_id"]) for run in sent["runs"]]
    assert (sent["type"], runs) == ("failure", [("a", "data", "error", None), ("b", "data", "error", None)])
    assert ("hunter2" in str(sent), (tmp_path / "out").exists()) == (False, False)


def test_two_jobs_with_one_name_are_told_of_with_those_that_they_stop(tmp_path, heard, receiver):
    for file, name in (("a", "t"), ("copy", "t"), ("other", "u")):
        write_job(tmp_path, VALID.replace("name: t", f"name: {name}"), f"{file}.yaml")
    assert cli("run", tmp_path).status == 2
    with pytest.raises(dq_spark.JobError, match="share a history"):
        dq_spark.run(tmp_path)
    assert [[run["job"] for run in sent["runs"]] for sent in receiver.requests] == [["t", "u"]] * 2


def test_the_alerts_that_are_valid_go_out_and_remind(tmp_path, receiver, heard, monkeypatch):
    monkeypatch.setattr("dq_spark.alerts.notices._is_time_to_remind", lambda *given: True)
    Location(None, Results(path=str(tmp_path))).prepare()
    job = {"name": "t", "alerts": [{"when": "never"}, {"to": f"http://{receiver.host}/"}]}
    for expected in (INVALID, f"{INVALID} (still failing)"):
        with pytest.raises(dq_spark.JobError):
            dq_spark.run(job, results=tmp_path)
        assert heard() == [expected]


def test_spark_that_does_not_start_is_told_of(tmp_path, heard, monkeypatch):
    def no_java(*given, **named):
        raise DqError("Spark could not start")

    monkeypatch.setattr("dq_spark.runner.preparing.get_session", no_java)
    assert (cli("run", write_job(tmp_path, VALID)).status, heard()) == (3, [STOPPED])


@pytest.mark.parametrize(
    ("module", "name", "error"), [(job_run, "measure_job", KeyError), (committing, "append_runs", StoreError)]
)
def test_a_crash_is_told_of_once_and_so_is_the_next_run(spark, tmp_path, heard, monkeypatch, module, name, error):
    def crash(*given):
        raise error("no")

    job = write_job(tmp_path, VALID)
    with monkeypatch.context() as patch:
        patch.setattr(module, name, crash)
        assert (cli("run", job).status, heard()) == (3, [STOPPED])
        with pytest.raises(error):
            dq_spark.run(job, spark)
        assert heard() == []
    assert cli("run", job).status == 0
    (line,) = heard()
    assert line.startswith("- The job runs again, after stopping on 20")


@pytest.mark.parametrize(
    ("host", "hours_ago", "told"), [("far", 2, True), ("far", 0, False), (gethostname(), 2, False)]
)
def test_a_dead_start_is_told_of_once(tmp_path, heard, monkeypatch, host, hours_ago, told):
    monkeypatch.setattr("dq_spark.alerts.notices._is_time_to_remind", lambda *given: True)
    (location := Location(None, Results(path=str(tmp_path / "out")))).prepare()
    location.prepare()  # as the next run finds it
    made_at = datetime.now(timezone.utc) - timedelta(hours=hours_ago)
    append_events(location, [event_of("started", "t", made_at, detail={"host": host, "pid": os.getpid()})])
    for expected in ([STOPPED] * told, []):
        alert_interrupted(None, location, [dq_spark.load_job(write_job(tmp_path, VALID))])
        assert heard() == expected


def test_a_job_that_is_killed_each_time_is_told_of_by_its_next_start(spark, tmp_path, heard, monkeypatch):
    def killed(*given):
        raise KeyboardInterrupt

    monkeypatch.setattr(job_run, "measure_job", killed)
    monkeypatch.setattr("dq_spark.runner.alerting.is_alive", lambda start: False)
    for expected in ([], [STOPPED]):
        with pytest.raises(KeyboardInterrupt):
            dq_spark.run(write_job(tmp_path, VALID), spark)
        assert heard() == expected
