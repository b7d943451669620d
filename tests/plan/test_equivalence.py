"""A replay, a recheck, a single run and a rule on its own find the same, and that is what plain Python finds."""

import random
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import pytest

from tests.running import by_rule, runs_of

Row = namedtuple("Row", "d a b")
DAYS = [date(2024, 1, day) for day in (1, 2, 3, 4)]
BLOCKED = [Row(day, 1, "x") for day in DAYS]
"""The rows of the further table."""
ROW_TEXTS = "(select concat_ws('|', k.*) from blocked k)"


def table(seed):
    """The third day has no rows."""
    chance = random.Random(seed)
    days, numbers, texts = (*DAYS[:2], DAYS[3]), (None, 0, 1, 1, 2), (None, "x", "x", "y")
    return [Row(*map(chance.choice, (days, numbers, texts))) for _ in range(24)]


def values(rows):
    cells = (f"(date '{row.d}', int({row.a}), string({row.b!r}))".replace("None", "null") for row in rows)
    return f"select * from values {', '.join(cells)} v(d, a, b)"


def those(fails):
    return lambda rows, **_: sum(bool(fails(row, rows)) for row in rows)


def numbers(rows):
    return [row.a for row in rows if row.a is not None]


def same_b(row, rows):
    return [other for other in rows if other.b == row.b]


is_blocked = those(lambda row, rows: row in BLOCKED)
is_one = those(lambda row, rows: row.a == 1)

RULES = [
    ({"not_null": "a"}, those(lambda row, rows: row.a is None)),
    ({"unique": ["a", "b"]}, those(lambda row, rows: [other[1:] for other in rows].count(row[1:]) > 1)),
    (
        {"less_than": "a", "metric": "sum", "group_by": "b", "value": 3, "may_be_missing": True},
        those(lambda row, rows: sum(numbers(same_b(row, rows))) >= 3),
    ),
    # Whole rows, which must not hold the number of the slice, or what other rules join to them.
    ({"sql": f"select a from t o where concat_ws('|', o.*) in {ROW_TEXTS}"}, is_blocked),
    ({"sql": "select a from t where size(from_json(to_json(struct(*)), 'map<string,string>')) = 3 and a = 1"
      " and b = 'x'"}, is_blocked),
    ({"sql": "select o.a from t o cross join blocked k where hash(o.*) = hash(k.*)"}, is_blocked),
    ({"formula": f"concat_ws('|', *) not in {ROW_TEXTS}"}, is_blocked),
    ({"formula": "hash(t.*) = hash(d, a, b) and a is distinct from 1"}, is_one),
    ({"references": "a", "table": "blocked", "columns": "a", "where": "hash(*) = hash(d, a, b)"},
     those(lambda row, rows: row.a != 1)),
    ({"sql": "select * from t intersect all select * from blocked"}, lambda rows, **_: len({*rows} & {*BLOCKED})),
    ({"sql": "select q from t x(p, q, r) where q = 1"}, is_one),
    ({"sql": "select 1 from t natural join blocked"}, is_blocked),
    ({"sql": "select a from (table t) where a = 1"}, is_one),
    # Rows that are compared with others, which must be those of their own slice.
    ({"sql": "select a from t where a > (select avg(a) from t)"},
     those(lambda row, rows: row.a is not None and row.a * len(numbers(rows)) > sum(numbers(rows)))),
    ({"sql": "select b from t group by b having count(*) > 2"},
     lambda rows, **_: sum(count > 2 for count in Counter(row.b for row in rows).values())),
    ({"sql": "select distinct b from t"}, lambda rows, **_: len({row.b for row in rows})),
    ({"sql": "select count(*) from t having count(*) < 8"}, lambda rows, **_: int(len(rows) < 8)),
    ({"formula": "count(*) < max(count(*)) over ()", "group_by": "b"},
     those(lambda row, rows: len(same_b(row, rows)) == max(len(same_b(other, rows)) for other in rows))),
    ({"formula": "row_number() over (partition by b order by a) = 1"},
     lambda rows, **_: len(rows) - len({row.b for row in rows})),
    ({"sql": "select a from @dataset left semi join @t1 using (a, b)"},
     lambda rows, before, **_: sum(None not in r and r[1:] in [old[1:] for old in before] for r in rows)),
    ({"sql": "select o.a from t o join @table w on w.a = o.a"},
     lambda rows, whole, **_: sum(numbers(whole).count(a) for a in numbers(rows))),
    ({"sql": "select a from @table where a = 1"}, lambda rows, whole, **_: numbers(whole).count(1)),
    ({"sql": "select t.a from t left anti join blocked k on k.a = t.a"}, those(lambda row, rows: row.a != 1)),
    ({"sql": "select a from t where a = 1 and rand() >= 0"}, is_one),
]  # fmt: skip
NAMED = [rule | {"name": str(index)} for index, (rule, _) in enumerate(RULES)]


def job_of(rules=NAMED, operator="=", **settings):
    time_slice = {"column": "d", "operator": operator} | settings.pop("time_slice", {})
    return {"time_slice": time_slice, "tables": {"blocked": {"query": values(BLOCKED)}}, "rules": rules, **settings}


def findings(run):
    return [replace(result, failing_sql=None) for result in run.results]


@pytest.mark.parametrize(
    ("seed", "operator", "in_slice", "replay"), [(1, "=", date.__eq__, 2), (2, "<=", date.__le__, 1)]
)
def test_a_replay_finds_what_plain_python_does(spark, seed, operator, in_slice, replay):
    whole = table(seed)
    runs = runs_of(spark, values(whole), job_of(operator=operator), run_date=DAYS[-1], replay=replay)
    assert [run.run_date for run in runs] == DAYS[-1 - replay :]
    for run in runs:
        rows, before = ([r for r in whole if in_slice(r.d, run.run_date - timedelta(back))] for back in (0, 1))
        found = [result.message if result.status == "error" else result.failed_rows for result in run.results]
        assert found == [fails(rows, before=before, whole=whole) for _, fails in RULES], run.run_date


def test_a_recheck_of_a_sample_equals_the_single_run(spark):
    data, rules = values(table(3)), NAMED[::3]
    job = job_of(rules, operator="!=", limit=9, time_slice={"recheck": 1})
    rechecked, _ = runs_of(spark, data, job, run_date=DAYS[1])
    (single,) = runs_of(spark, data, job_of(rules, operator="!=", limit=9), run_date=DAYS[0])
    assert single.status == "failed"
    assert findings(rechecked) == findings(single)


def test_each_rule_alone_finds_what_it_does_among_the_others(spark):
    def run(rules):
        return runs_of(spark, values(table(4)), job_of(rules), run_date=DAYS[1])[0]

    chosen = NAMED[:9]
    with ThreadPoolExecutor(3) as pool:
        alone = [findings(each)[0] for each in pool.map(run, ([rule] for rule in chosen))]
    assert findings(run(chosen)) == alone
    assert {result.status for result in alone} <= {"passed", "failed"}


def test_columns_that_sql_reads_without_naming_them_are_in_the_copy_of_a_small_scope(spark):
    rules = [{"unique": "a"}, {"not_null": "a"}, {"name": "r", "sql": "select r from t x(p, q, r) where r = 'x'"}]
    (run,) = runs_of(spark, values(table(5)), job_of(rules) | {"tables": {}}, run_date=DAYS[1])
    assert by_rule(run)["r"].failed_rows == sum(row.b == "x" for row in table(5) if row.d == DAYS[1]) > 0
