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
