"""The Python interface."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from dq_spark.config.document import Place
from dq_spark.config.settings import Results
from dq_spark.config.validation import validated
from dq_spark.errors import StoreError
from dq_spark.job.loading import JobLike, load_job
from dq_spark.runner.invocation import alert, session_for
from dq_spark.runner.outcome import Outcome
from dq_spark.runner.schedule import When, schedule

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def run(
    job: JobLike,
    spark: SparkSession | None = None,
    df: DataFrame | None = None,
    run_date: str | date | None = None,
    replay: int = 0,
    replay_bin: str | None = None,
    results: str | os.PathLike[str] | Mapping[str, str] | None = None,
    store: bool = True,
    *,
    as_of: str | datetime | None = None,
    rules: Sequence[str] = (),
    vars: Mapping[str, Any] | None = None,
) -> Outcome:
    """Run a job, given as a file, a dict or what `load_job` returned.

    `df` stands in for the job's source. With `store=False` nothing is written and no alert is sent. A failed check is
    a status, not an exception: an invalid job raises `JobError`, and results that cannot be written `StoreError`.
    """
    loaded = load_job(job, vars)
    loaded = loaded.only(rules) if rules else loaded
    bins = schedule(loaded, When(run_date, replay, replay_bin, as_of))
    location = _results(results)
    spark = spark or (df.sparkSession if df is not None else session_for([loaded], location, lasting=True))
    from dq_spark.runner.job_run import Storing, run_job  # needs pyspark, which session_for has checked for

    outcome = run_job(loaded, bins, spark, Storing(location, store), df)
    for problem in alert(outcome, spark) if store else ():
        warnings.warn(problem, stacklevel=2)
    if outcome.problems:
        raise StoreError(outcome.problems[0], outcome)
    return outcome


def split(
    job: JobLike, df: DataFrame, *, skip: Collection[str] = (), run_date: str | date | None = None
) -> tuple[DataFrame, DataFrame]:
    """The good rows and the bad ones. The bad ones name the rules that they broke in `dq_failed_rules`.

    Every row is in exactly one of the two. The time slice, the limit and tolerances do not apply, and a row outside
    the filter is good. A rule that cannot be traced to rows raises `JobError`, unless it is named in `skip`.
    """
    from dq_spark.runner.splitting import split_frame

    return split_frame(load_job(job), df, [skip] if isinstance(skip, str) else skip, When(run_date))


def _results(given: str | os.PathLike[str] | Mapping[str, str] | None) -> Results | None:
    if isinstance(given, os.PathLike):
        return Results(path=os.fspath(given))
    if isinstance(given, Mapping):
        return validated(Results, {key: str(value) for key, value in given.items()}, Place(), "results")
    return Results.at(given) if given else None
