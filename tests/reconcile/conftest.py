import pytest

from dq_spark.reconcile import comparing, narrowing
from dq_spark.runner import reconciling


@pytest.fixture
def fetched(monkeypatch, spark):
    """For each comparison, by slice, how many keys the checksums left to be matched. None if they left all."""
    found = []

    def compare(*arguments):
        question = comparing.compare(*arguments)
        counted = f"SELECT dq__slice, COUNT(*) FROM ({question.joined.query}) GROUP BY 1"
        found.append(dict(spark.sql(counted).collect()) if question.our_rows else None)
        return question

    monkeypatch.setattr(reconciling, "compare", compare)
    return found


@pytest.fixture
def by_checksums(monkeypatch, fetched):
    """Small tables are compared as large ones are, with about one key in each bucket."""
    for name, value in {"MIN_ROWS": 0, "MIN_ROWS_ON_SPARK": 0, "BUCKET_ROWS": 0.1, "MAX_SHARE": 1}.items():
        monkeypatch.setattr(narrowing, name, value)
    return fetched
