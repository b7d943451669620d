"""What a reconciliation stores and prints: samples, masks, causes, gaps and the command."""

import json

import duckdb
import pytest

import dq_spark
from dq_spark.engines.spark import SparkEngine
from dq_spark.job.later_masks import masked_since
from tests.running import by_rule, cli, results_of, runs_of

HERE = """select * from values (1, 10.0, 'ann', 'eu'), (2, 20.5, 'bob', 'eu'), (3, 30.0, 'cy', 'us')
    t(id, amount, owner, region)"""
THERE = """select * from values (1, 10.00, 'ann', 'eu'), (2, 20.00, 'rob', 'eu'), (4, 40.00, 'dee', 'us')
    t(id, amount, holder, region)"""


def test_samples_show_both_sides_and_a_mask_holds_under_their_name(spark):
    rename = {"reconcile": "shop", "rename": {"owner": "holder"}}
    rules = [
        rename | {"key": "id", "ignore": "region", "name": "rows"},
        rename | {"totals": ["max(owner)", "sum(amount)"], "group_by": "region", "name": "sums"},
        rename | {"totals": "min(owner)", "where": "id = 1", "name": "first"},
    ]
    job = {
        "name": "t",
        "source": {"query": HERE},
        "tables": {"shop": {"query": THERE}},
        "mask": ["holder"],
        "rules": rules,
    }
    outcome = dq_spark.run(job | {"samples": {"passed": 5}}, spark, store=False, samples=True)
    results, hidden = by_rule(outcome.runs[0]), {"here.owner": "***", "there.owner": "***"}
    assert [s.row for s in outcome.samples if s.rule == "rows" and not s.passed] == [
        {
            "id": 2,
            "difference": "changed",
            "here.amount": 20.5,
            "there.amount": 20,
            **hidden,
            "differing": "amount,owner",
        },
        {"id": 3, "difference": "only_here", "here.amount": 30, "there.amount": None, **hidden, "differing": ""},
        {"id": 4, "difference": "only_there", "here.amount": None, "there.amount": 40, **hidden, "differing": ""},
    ]
    assert [s.row for s in outcome.samples if s.rule == "rows" and s.passed] == [
        {"id": 1, "amount": 10, "owner": "***"}
    ]
    assert (
        '"eu" (max(owner) is *** here and *** there, sum(amount) is 30.5 here and 30 there)' in results["sums"].message
    )
    everything = repr([s.row for s in outcome.samples]) + results["sums"].message + results["first"].message
    assert [s.row["here.min(owner)"] for s in outcome.samples if s.rule == "first"] == ["***"]
    assert not any(name in everything for name in ("ann", "bob", "rob", "dee"))
    assert {(row.id, row.difference) for row in spark.sql(results["rows"].failing_sql).collect()} == {
        (2, "changed"),
        (3, "only_here"),
        (4, "only_there"),
    }


def test_rows_that_never_arrived_have_a_cause(spark, by_checksums):
    rows = "select id, concat('shop', id % 7) shop, id % 3 kind from range(700)"
    (result,) = results_of(
        spark, f"{rows} where id % 7 != 2", [{"reconcile": "books", "key": "id"}], tables={"books": {"query": rows}}
    ).values()
    assert by_checksums[0][0] >= 100
    assert [(c["where"], c["rows"], c["failed_rows"]) for c in result.causes] == [({"shop": "shop2"}, 100, 100)]


def test_sides_that_match_cost_only_their_checksums(spark, by_checksums, monkeypatch):
    asked, fetch = [], SparkEngine.fetch
    monkeypatch.setattr(SparkEngine, "fetch", lambda self, query: asked.append(query.text) or fetch(self, query))
    monkeypatch.setattr(SparkEngine, "copy", lambda *_: pytest.fail("there is nothing to cache"))
    rows = "select id * 3 id, id % 3 kind from range(700)"
    (result,) = results_of(spark, rows, [{"reconcile": "o", "key": "id"}], tables={"o": {"query": rows}}).values()
    assert (result.status, result.rows_checked) == ("passed", 700)
    assert len(asked) == 3  # the run's count, both sides' checksums, and the tally of no rows


def test_files_share_the_slices_format_and_the_whole_table_stands_for_every_run(spark, tmp_path):
    (tmp_path / "a.csv").write_text("id,day,n\n1,01/02/2024,5\n2,02/02/2024,6\n")
    (tmp_path / "b.csv").write_text("id,sold,n\n1,01/02/2024,5\n2,02/02/2024,7\n")
    rule = {"reconcile": "shop", "key": "id", "rename": {"day": "sold"}}
    job = {"name": "t", "source": {"path": f"{tmp_path}/a.csv"}, "tables": {"shop": {"path": f"{tmp_path}/b.csv"}}}
    job |= {"time_slice": {"column": "day", "format": "DD/MM/YYYY"}, "rules": [rule, rule | {"scope": "table"}]}
    runs = dq_spark.run(job, spark, run_date="2024-02-02", replay=1, store=False).runs
    assert [[(r.rows_checked, r.failed_rows) for r in run.results] for run in runs] == [
        [(1, 0), (2, 1)],
        [(1, 1), (2, 1)],
    ]


GAPS = {  # our value, theirs, the gap allowed, and whether they match
    "decimals": ("1.01", "1.0", "0.01", True),
    "decimals_apart": ("1.011", "1.0", "0.01", False),
    "doubles": ("1.01d", "1.0d", "0.01", True),
    "share": ("100.1", "100", "0.1%", True),
    "share_apart": ("100.11", "100", "0.1%", False),
    "infinite": ("5d", "double('inf')", "10%", False),
    "nan": ("double('nan')", "1d", "1e9", False),
    "a_null": ("int(null)", "0", "5", False),
    "extremes": ("9223372036854775807", "-9223372036854775807", "5", False),
    "large": ("1152921504606846976", "1152921504606846979", "2", False),
    "seconds": ("timestamp '2024-01-01 01:00:02.5+01:00'", "timestamp_ntz '2024-01-01 00:00:00.5'", "2s", True),
    "seconds_apart": ("timestamp '2024-01-01 00:00:02.000001Z'", "timestamp '2024-01-01 00:00:00Z'", "2s", False),
    "midnight": ("date '2024-01-01'", "timestamp '2024-01-01 00:00:00Z'", None, True),
    "single": ("float(0.1)", "0.1d", None, True),
    "widened": ("float(0.1)", "double(float(0.1))", None, True),
    "narrowed": ("float(16777217)", "16777217d", None, False),
    "rounded_id": ("9007199254740993", "double(9007199254740993)", None, False),
    "wide": ("cast(1e30 as decimal(38,0))", "cast(null as decimal(38,18))", None, False),
    "flag": ("true", "1", None, True),
    "maps": ("map('a', 1, 'b', 2)", "map('b', 2, 'a', 1)", None, True),
    "moved_null": ("array(null, 1)", "array(1, null)", None, False),
    "inner_time": ("array(timestamp '2024-01-01 00:00:00.000001')", "array(timestamp '2024-01-01')", None, False),
}


def test_values_compare_by_meaning(spark):
    here, there = ("select 1 id, " + ", ".join(f"{case[n]} as {name}" for name, case in GAPS.items()) for n in (0, 1))
    rule = {"reconcile": "other", "key": "id", "within": {name: case[2] for name, case in GAPS.items() if case[2]}}
    (result,) = results_of(spark, here, [rule], tables={"other": {"query": there}}).values()
    assert result.status == "failed", result.message
    assert set(result.details["columns"]) == {name for name, case in GAPS.items() if not case[3]}


def test_checksums_see_inside_nested_values(spark, by_checksums):
    rows = "select * from values (1, {}, {}), (2, {}, {}), (3, array(1), array(timestamp '2024-01-01')) t(id, a, b)"
    moved, time = GAPS["moved_null"], GAPS["inner_time"]
    here, there = (rows.format(moved[n], time[0], moved[0], time[n]) for n in (0, 1))
    (result,) = results_of(spark, here, [{"reconcile": "o", "key": "id"}], tables={"o": {"query": there}}).values()
    assert (result.details["columns"], by_checksums[0]) == ({"a": 1, "b": 1}, {0: 3})


def test_a_csv_files_columns_take_the_other_sides_types(spark, tmp_path):
    files = {"a": "id,zip,n\n1,12345,5\n2,2345,6\n", "b": "id,code,n\n1,12345,\n2,02345,\n", "none": "id,zip,n\n"}
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    a, b, none = ({"path": f"{tmp_path}/{name}.csv"} for name in files)
    rules = [
        {"reconcile": "b", "key": "id", "rename": {"zip": "code"}},
        {"reconcile": "b", "totals": "count(*)", "group_by": "zip", "rename": {"zip": "code"}},
        {"reconcile": "none", "key": "id"},
    ]
    back = [{"reconcile": "a", "key": "id", "rename": {"code": "zip"}}]
    jobs = (
        {"source": a, "tables": {"b": b, "none": none}, "rules": rules},
        {"source": b, "tables": {"a": a}, "rules": back},
    )
    runs = [dq_spark.run({"name": "t", **job}, spark, store=False).runs[0] for job in jobs]
    assert [result.message for run in runs for result in run.results] == [
        "2 of 2 keys differ: 2 changed (n 2, zip 1)",
        '2 of 3 groups differ: zip "02345" is only there (count(*) is 1); zip "2345" is only here (count(*) is 1)',
        "2 of 2 keys differ: 2 only here",
        "2 of 2 keys differ: 2 changed (n 2, code 1)",
    ]


def test_nothing_is_passed_over_in_silence(spark):
    day = "'2024-01-01'"
    rows = "select *, named_struct('a', 1) s{} from values (1, {day}, {}), (2, {day}, double('nan')){} t(id, day, x)"
    here = rows.format("", "5d", "", day=day)
    there = rows.format(", '4111' card_number", "6d", ", (3, '1/2/2024', 0d), (4, null, 0d)", day=day)
    rules = {
        "sum": {"totals": "sum(x)"},
        "max": {"totals": "max(x)"},
        "inner": {"key": "id", "ignore": ["s.a", "card_number"]},
        "star": {"totals": "max(to_json(struct(*)))"},
    }
    listed = [{"reconcile": "o", "name": name, **rule} for name, rule in rules.items()]
    job = {"tables": {"o": {"query": there}}, "time_slice": {"column": "day"}, "rules": listed}
    (run,) = runs_of(spark, here, job, run_date="2024-01-01")
    results = by_rule(run)
    assert [result.status for result in results.values()] == ["failed", "passed", "error", "failed"]
    assert results["sum"].message.split("; ") == [
        "sum(x) is NaN here and NaN there, which hides the other rows",
        '1 row of o is in no slice: "day" does not fit the format YYYY-MM-DD, as in "1/2/2024"',
        '1 row of o is in no slice: "day" is missing',
    ]
    assert "ignore takes whole columns" in results["inner"].message
    assert "*** here and *** there" in results["star"].message


def test_a_stalled_copy_fails_and_a_later_mask_hides_its_totals(spark, tmp_path):
    (tmp_path / "copy").mkdir()
    for name in ("copy/1.csv", "origin.csv"):
        (tmp_path / name).write_text("id,owner\n1,ann\n")
    job = {
        "name": "t",
        "source": {"path": f"{tmp_path}/copy", "changes": "since_last_run"},
        "tables": {"origin": {"path": f"{tmp_path}/origin.csv"}},
        "rules": [{"reconcile": "origin", "totals": "max(owner)", "scope": "table"}],
    }
    assert dq_spark.run(job, spark, results=str(tmp_path / "results")).runs[0].status == "passed"
    (tmp_path / "origin.csv").write_text("id,owner\n1,ann\n2,bob\n")
    (run,) = dq_spark.run(job, spark, results=str(tmp_path / "results")).runs
    assert (run.status, run.results[0].message) == ("failed", 'max(owner) is "ann" here and "bob" there')
    (shown,), _ = masked_since(dq_spark.load_job(job | {"mask": ["owner"]}), [run], [])
    assert "bob" not in repr(shown.results)


def test_a_table_is_not_taken_for_its_own_copy(spark, duckdb_file, tmp_path):
    duckdb.execute(f"COPY (SELECT 1 AS id) TO '{tmp_path}/one.parquet'")
    source = duckdb_file.load(tmp_path / "one.parquet")
    job = {"name": "t", "source": source, "tables": {"lake": {"table": source["table"]}}}
    (run,) = dq_spark.run(job | {"rules": [{"reconcile": "lake", "key": "id"}]}, spark, store=False).runs
    assert run.status == "error"
    assert "the source itself" in run.results[0].message
    assert "one table of one database" in cli("diff", "t", "t", "--key", "id", "--connection", "shop").err


def test_diff_needs_no_job(spark, tmp_path):
    for name, query in (("a", HERE), ("b", THERE)):
        duckdb.execute(
            f"COPY ({query.replace('values', '(values').replace('t(id', ') t(id')}) TO '{tmp_path}/{name}.csv'"
        )
    files = tmp_path / "a.csv", tmp_path / "b.csv"
    printed = cli("diff", *files, "--key", "id", "--rename", "owner=holder", "--within", "amount=0.5")
    assert printed.status == 1, printed.err
    assert "Different: 3 of 4 keys differ: 1 only here, 1 only there, 1 changed (owner 1)" in printed.out
    assert "≠ rob" in printed.out
    printed = cli("diff", *files, "--total", "count(*)", "--json")
    assert (printed.status, json.loads(printed.out)["runs"][0]["status"]) == (0, "passed")
    assert cli("diff", *files, "--key", "id,", "--compare", "", "--where", "id < 3").status == 0
    printed = cli("diff", *files, "--key", "id", "--compare", "", "--where", "id > 9")
    assert (printed.status, "nothing was compared" in printed.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "either key"),
        ({"key": "id", "totals": "sum(n)"}, "either key"),
        ({"key": "id", "group_by": "a"}, "group_by goes with totals"),
        ({"totals": "sum(n)", "compare": "a"}, "go with key"),
        ({"key": "id", "within": {"a": "-1"}}, "is no gap"),
        ({"key": "id", "reconcile": "nope"}, "not under tables"),
        ({"key": "id", "where": "id in (select id from shop)"}, "must be in the source's database"),
    ],
)
def test_a_job_that_cannot_work_is_refused(options, problem):
    source = {"table": "t", "connection": {"url": "jdbc:duckdb:none"}}
    job = {"name": "t", "source": source, "tables": {"shop": {"path": "shop.csv"}}}
    rules = [{"reconcile": "shop", "key": "id"}, {"reconcile": "shop", **options}]
    with pytest.raises(dq_spark.JobError, match=problem):
        dq_spark.load_job(job | {"rules": rules})


def test_a_key_is_repeated_though_its_two_values_print_differently(spark, by_checksums):
    rows = "select * from values (array(0d)), (array(-0d)), (array(1d)) t(id)"
    (result,) = results_of(spark, rows, [{"reconcile": "o", "key": "id"}], tables={"o": {"query": rows}}).values()
    assert (result.rows_checked, result.details["repeated"]) == (2, 1)
