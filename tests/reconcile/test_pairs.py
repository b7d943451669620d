"""Every kind of engine beside another, against plain Python."""

import random
from datetime import date

import pytest

import dq_spark
from dq_spark.reconcile import narrowing
from dq_spark.reconcile.suspects import Words
from tests.databases import Files
from tests.reconcile import awkward
from tests.running import by_rule

PAIRS = [
    ("spark", "spark"),
    ("spark", "postgres"),
    ("mariadb", "spark"),
    ("postgres", "duckdb_file"),
    ("duckdb_file", "mariadb"),
    pytest.param(("mysql", "spark"), marks=pytest.mark.part("mysql")),
]
KEYS = {"by_id": ["id"], "by_texts": ["a", "b", "id"]}


@pytest.mark.parametrize("names", PAIRS, ids="-".join)
def test_checksums_and_the_join_find_what_python_does(spark, request, names, by_checksums, monkeypatch, tmp_path):
    engines = [Files() if name == "spark" else request.getfixturevalue(name) for name in names]
    rows = awkward.tables(finite_only=bool({"mariadb", "mysql"} & set(names)))
    here, there = (engines[n].load(awkward.write(rows[n], n, tmp_path / f"{n}.parquet")) for n in (0, 1))
    job = {"name": "t", "source": here, "tables": {"origin": there}, "samples": {"failed": "all"}, "explain": False}
    rules = [{"reconcile": "origin", "key": key, "name": name} for name, key in KEYS.items()]

    outcome = dq_spark.run(job | {"rules": rules}, spark=spark, store=False, samples=True)
    (run,) = outcome.runs
    for (name, key), fetched in zip(KEYS.items(), by_checksums, strict=True):
        result, (keys, differences) = by_rule(run)[name], awkward.expected(*rows, key)
        assert result.status == "failed", result.message
        found = {
            tuple(row[column] for column in key): (
                row["difference"],
                row["differing"].split(",") * bool(row["differing"]),
            )
            for row in (sample.row for sample in outcome.samples if sample.rule == name)
        }
        assert found == differences
        assert (result.rows_checked, result.details) == (keys, awkward.details(differences))
        # Equal values have the same checksum on both engines, but for infinities and those who share a bucket.
        if names != ("spark", "spark"):
            assert fetched[0] <= len(differences) + (2 if key == ["id"] else 8)

    monkeypatch.setattr(narrowing, "MIN_ROWS", 10**6)
    monkeypatch.setattr(narrowing, "MIN_ROWS_ON_SPARK", 10**6)
    totals = {"reconcile": "origin", "totals": ["avg(price)", "sum(price) / 7", "avg(id)", "sum(ratio)", "max(seen)"]}
    totals["where"] = "id in (7, 8, 13)"
    (joined,) = dq_spark.run(job | {"rules": [rules[0], totals]}, spark=spark, store=False).runs
    assert by_checksums[-2] is None
    assert joined.results[1].status == "passed", joined.results[1].message
    assert joined.results[0].message == run.results[0].message


@pytest.mark.parametrize("gap", [4, 1001])
def test_rows_whose_checksums_cancel_out_are_found(spark, gap, fetched, monkeypatch, tmp_path):
    monkeypatch.setattr(narrowing, "MIN_ROWS_ON_SPARK", 0)
    faults = [("aa", "aa"), ("aa", "bb"), ("aa", ""), ("", "aa"), ("a", "aaa"), ("abb", "acc"), ("a", "b"), ("", "a")]
    ids = [number * gap for number in range(2000)]
    texts = dict.fromkeys(ids, ("a", "a")) | dict(zip(random.Random(3).sample(ids, 16), 2 * faults, strict=True))
    texts |= {None: ("aa", "aa"), -70: ("", "a"), 2**31 - 1: ("", "a"), ids[40]: ("a", "aa"), ids[41]: ("a", "")}
    rows = [[awkward.USUAL | {"id": id, "a": a} for id, pair in texts.items() for a in pair[n]] for n in (0, 1)]
    here, there = ({"path": str(awkward.write(rows[n], n, tmp_path / f"{n}.parquet"))} for n in (0, 1))
    job = {"name": "t", "source": here, "tables": {"o": there}, "rules": [{"reconcile": "o", "key": "id"}]}

    (result,) = dq_spark.run(job | {"explain": False}, spark, store=False).runs[0].results
    keys, differences = awkward.expected(*rows, ["id"])
    assert (result.rows_checked, result.details) == (keys, awkward.details(differences))
    assert fetched[0][0] < 200


@pytest.mark.parametrize("key", ["id", "name"])
def test_on_spark_any_share_of_differences_is_found(spark, key, by_checksums):
    draw = random.Random(11)
    shares = {day: [0, 0.002, 0.02, 0.2, 0.9][day - 1] for day in range(1, 6)}
    sides, ids = ([], []), [*range(-300, 300), -(2**63), 2**63 - 1, None]
    for day, share in shares.items():
        for id in ids:
            values = [draw.choices([0, 1, None], k=draw.choice([0, 1, 1, 1, 2, 200])) for _ in sides]
            for rows, own in zip(sides, values if draw.random() < share else ([0], [0]), strict=True):
                rows += (awkward.USUAL | {"id": id, "day": date(2024, 1, day), "units": n} for n in own)
    here, there = (
        spark.createDataFrame(
            [(row["id"], str(row["id"]), row["day"], row["units"]) for row in rows],
            "id long, name string, day date, units int",
        )
        for rows in sides
    )
    job = {"name": "t", "time_slice": {"column": "day"}, "rules": [{"reconcile": "o", "key": key}], "explain": False}
    runs = dq_spark.run(job, df=here, tables={"o": there}, store=False, run_date="2024-01-05", replay=4).runs
    for run in runs:
        keys, differences = awkward.expected(*([r for r in rows if r["day"] == run.run_date] for rows in sides), ["id"])
        assert (run.results[0].rows_checked, run.results[0].details) == (keys, awkward.details(differences))
    assert 0 not in by_checksums[0]


def test_one_key_that_differs_is_fetched_alone_and_no_key_is_grouped(spark, by_checksums, monkeypatch):
    monkeypatch.setattr(Words, "repeated", lambda _: pytest.fail("the bits prove that no key is repeated"))
    here, there = (f"select id, if(id % 100 = 7, {n}, 0) n from range(1000)" for n in (1, 2))
    job = {"name": "t", "source": {"query": here}, "tables": {"o": {"query": there}}, "explain": False}
    (result,) = dq_spark.run(job | {"rules": [{"reconcile": "o", "key": "id"}]}, spark, store=False).runs[0].results
    assert (result.rows_checked, result.failed_rows, by_checksums) == (1000, 10, [{0: 10}])


def test_each_day_of_a_replay_on_spark_has_its_own_checksums(spark, by_checksums):
    rows = "select id - 50 id, date_add(date '2024-01-01', int(id % 3)) day, {} n from range(300) {}"
    here, there = rows.format("if(id = 31, 1, 0)", "where id != 200"), rows.format("0", "")
    job = {"name": "t", "source": {"query": here}, "tables": {"o": {"query": there}}, "time_slice": {"column": "day"}}
    job |= {"rules": [{"reconcile": "o", "key": "id"}], "explain": False}
    runs = dq_spark.run(job, spark, store=False, run_date="2024-01-03", replay=2).runs
    assert [(r.results[0].rows_checked, r.results[0].failed_rows) for r in runs] == [(100, 0), (100, 1), (100, 1)]
    assert by_checksums[0] == {1: 1, 2: 1}
