"""Jobs that look right, and would pass on bad data if they were taken at their word."""

import pytest

from tests.running import results_of, runs_of

ROWS = "select * from values (1, cast(null as string), '5'), (2, 'a', '1,234.50') t(id, Email, amount)"


@pytest.mark.parametrize(
    ("rule", "hint"),
    [
        ({"sql": 'select id from t where "Email" is null'}, "`Email`"),
        ({"formula": 'length("email") > 0'}, "`Email`"),
        ({"formula": "${column} is not null"}, "`Email`"),
        ({"greater_than": "amount", "value": "1,000"}, "1234.5"),
        ({"greater_than": "amount", "value": "01/02/2024"}, "2024-01-31"),
    ],
)
def test_the_rule_is_an_error_that_says_what_to_write(spark, rule, hint):
    result = results_of(spark, ROWS, [rule | {"name": "r"}], vars={"column": "email"})["r"]
    assert result.status == "error"
    assert hint in result.message


def test_rows_that_the_filter_cannot_read_are_counted(spark):
    job = {"filter": {"column": "amount", "operator": ">", "value": 1}, "rules": [{"not_null": "id"}]}
    (run,) = runs_of(spark, ROWS, job)
    assert run.row_count == 1
    assert "the filter left out 1 rows" in run.message


def test_a_row_in_no_slice_fails_the_run_whose_rule_selects_it(spark):
    data = "select * from values (date '2024-01-01', '2024-01-01'), (null, '2024-01-01') t(d, loaded)"
    job = {"time_slice": {"column": "d"}, "rules": [{"not_null": "d", "where": "loaded = '${rd}'"}]}
    runs = runs_of(spark, data, job, run_date="2024-01-02", replay=1)
    assert [run.results[0].failed_rows for run in runs] == [1, 0]


def test_a_column_that_cannot_be_computed_costs_only_its_own_rules(spark):
    data = "select id, id a_eur, date '2024-01-01' d, string(raise_error('secret' || id)) ssn from range(3)"
    job = {"time_slice": {"column": "d"}, "vars": {"in": "eur"}, "mask": "ssn"}
    job["rules"] = [{"unique": "id"}, {"formula": "a_${in} > 0"}, {"not_missing": "ssn"}]
    (run,) = runs_of(spark, data, job, run_date="2024-01-01")
    assert [result.status for result in run.results] == ["passed", "failed", "error"]
    assert "secret0" not in repr(run.results)
