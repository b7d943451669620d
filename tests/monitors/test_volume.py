from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dq_spark.config.calendar import Calendar
from dq_spark.monitors.judge import SliceMetrics
from dq_spark.monitors.options import Volume
from dq_spark.records import Result
from tests.monitors.made_up import DAY, MONDAY, accept, alarms, day, fingerprint, replay, rows


def weeks(count: int, weekend: float = 0.3) -> list[float]:
    random = Random(1)
    return [10_000 * (weekend if n % 7 > 4 else 1) * random.gauss(1, 0.01) for n in range(count * 7)]


def judge(counts: Sequence[float], calendar=None, accepted=(), **options: object) -> list[list[Result]]:
    return replay(
        Volume.model_validate(options),
        [day(n, rows(round(count))) for n, count in enumerate(counts)],
        calendar=calendar,
        accepted=accepted,
    )


def test_learning_says_how_many_slices_it_needs() -> None:
    results = [each[0] for each in judge([100] * 15)]
    assert [result.status for result in results] == ["skipped"] * 14 + ["passed"]
    assert "needs 4 more slices" in str(results[10].message)


@pytest.mark.parametrize("weekend", [0, 0.3, 1, 3])
def test_a_weekly_cycle_raises_no_alarm(weekend: float) -> None:
    assert alarms(judge(weeks(20, weekend))) == []


@pytest.mark.parametrize("factor", [0, 0.3, 0.85, 1.2, 1000])
@pytest.mark.parametrize("when", [16, 23, 58, 61])
def test_one_bad_day_alarms_once_and_does_not_hide_the_next(factor: float, when: int) -> None:
    counts = weeks(14)
    counts[when] *= factor
    counts[when + 14] *= 0.8
    assert alarms(judge(counts)) == [when, when + 14]


def changed(factor: float, first: int, end: int, count: int = 20) -> list[float]:
    return [rows * (factor if first <= n < end else 1) for n, rows in enumerate(weeks(count))]


@pytest.mark.parametrize("factor", [0, 0.3, 0.5, 2, 10])
def test_a_large_change_fails_until_it_recovers_however_long_that_takes(factor: float) -> None:
    counts = changed(factor, 56, 200, 31)
    counts[203] *= 0.5
    judged = judge(counts)
    assert alarms(judged) == [*range(56, 200), 203]
    assert {judged[n][0].severity for n in alarms(judged)} == {"error"}
    assert "not recovered since 2024-02-26" in str(judged[199][0].message)
    assert judged[196][0].expected_min < 10_000 < judged[196][0].expected_max < 13_000


def test_a_loss_that_no_single_small_slice_shows_is_held() -> None:
    random = np.random.default_rng(3)
    failed = alarms(judge([random.poisson(8 if n < 60 else 2) for n in range(90)]))
    assert min(failed) >= 60
    assert len([n for n in failed if n >= 67]) >= 21


@pytest.mark.parametrize("factor", [0.75, 1.3])
def test_a_small_shift_that_lasts_warns_and_becomes_usual(factor: float) -> None:
    judged = judge(changed(factor, 56, 140))
    assert [(n, judged[n][0].severity) for n in alarms(judged)] == [(56, "error"), (57, "warning")]
    assert alarms(judge(changed(factor, 56, 60))) == [56, 57]  # and its end is no news


def test_a_slow_decay_is_reported_once_as_a_warning() -> None:
    judged = judge([count * 0.985 ** max(n - 60, 0) for n, count in enumerate(weeks(13))])
    (when,) = alarms(judged)
    assert when < 81
    assert judged[when][0].severity == "warning"
    assert "below the weeks before" in str(judged[when][0].message)


@pytest.mark.parametrize("factor", [0.3, 3])
@pytest.mark.parametrize("through", [56, 60, 160])
def test_an_accepted_level_is_usual_and_is_watched(factor: float, through: int) -> None:
    counts = changed(factor, 56, 999, 26)
    counts[through + 8] *= 0.5
    judged = judge(counts, accepted=[accept("volume", 56, through)])
    assert alarms(judged) == [through + 8]
    assert {each[0].status for each in judged[14:]} == {"passed", "failed"}
    assert "accepted" in str(judged[through][0].message)


def test_accepting_an_incident_that_then_ends_keeps_the_old_level() -> None:
    assert alarms(judge(changed(0.3, 56, 58), accepted=[accept("volume", 56, 57)])) == []
    assert alarms(judge(changed(0.3, 56, 58), accepted=[accept("other", 56, 57)])) == [56, 57]


def test_a_new_weekly_or_monthly_habit_needs_accepting_once() -> None:
    closed = [0 if n >= 62 and n % 7 == 6 else count for n, count in enumerate(weeks(30))]
    assert alarms(judge(closed)) == list(range(62, 210, 7))
    assert alarms(judge(closed, accepted=[accept("volume", 62, 62)])) == []
    billed = [count * (3 if (MONDAY + (n + 1) * DAY).day == 1 else 1) for n, count in enumerate(weeks(40))]
    assert alarms(judge(billed, accepted=[accept("volume", 30, 30)])) == []


def test_holidays_may_be_quiet_but_not_empty_and_teach_nothing() -> None:
    calendar = Calendar.model_validate({"holidays": "US", "days": {"from": "2024-03-04", "to": "2024-03-17"}})
    counts = changed(0.2, 63, 77, 28)
    counts[49] *= 0.2  # Washington's Birthday
    counts[147], counts[170] = 0, counts[170] * 0.2  # Memorial Day, Juneteenth
    assert alarms(judge(counts, calendar=calendar)) == [147]
    assert {49, 63, 76, 147, 170} <= set(alarms(judge(counts)))
    assert alarms(judge(changed(0.3, 45, 55), calendar=calendar)) == list(range(45, 55))


def test_a_failure_names_comparable_slices() -> None:
    details = judge(changed(0.3, 56, 99, 10))[63][0].details
    mondays = [f"2024-{day}T00:00:00+00:00" for day in ("02-19", "02-12", "02-05", "01-29")]
    assert details == {"unit": "rows", "comparable": mondays}


def test_steady_growth_is_usual_and_a_loss_within_it_is_not() -> None:
    counts = [1000 * 1.03**n for n in range(70)]
    counts[60] *= 0.85
    assert alarms(judge(counts)) == [60]


def test_the_only_row_is_missed() -> None:
    assert alarms(judge([1] * 20 + [2, 0])) == [21]


def test_office_hours_are_followed_into_summer_time() -> None:
    zone, first, hour = ZoneInfo("America/New_York"), datetime(2024, 2, 5, 5, tzinfo=timezone.utc), timedelta(hours=1)
    slices, outage = [], 38 * 24 + 10
    for n in range(45 * 24):
        local = (first + n * hour).astimezone(zone)
        count = 1000 if local.weekday() < 5 and 9 <= local.hour < 17 and n != outage else 20
        slices.append(SliceMetrics(first + n * hour, first + (n + 1) * hour, False, (rows(count),)))
    first_week = 7 * 24  # nothing foretells the first weekend
    assert [n for n in alarms(replay(Volume(), slices, "hour", zone)) if n >= first_week] == [outage]


def test_fixed_bounds_apply_at_once_and_replace_the_learned_range() -> None:
    assert alarms(judge([9, 10, 500, 501] + [100] * 30 + [400], min=10, max=500)) == [0, 3]
    assert alarms(judge([9] + [100] * 30 + [400], min=10, sensitivity="medium")) == [0, 31]


def test_max_change_is_measured_from_the_previous_slice() -> None:
    results = [each[0] for each in judge([100, 108, 117, 0, 0], max_change="8%")]
    assert [result.status for result in results] == ["skipped", "passed", "failed", "failed", "passed"]
    assert (results[1].expected_min, results[1].expected_max) == (92, 108)


def test_sensitivity_scales_the_margin() -> None:
    assert [len(alarms(judge([1000] * 30 + [930], sensitivity=s))) for s in ("low", "medium", "high")] == [0, 0, 1]


def test_a_failure_gives_the_change_and_names_a_changed_filter() -> None:
    slices = [day(n, rows(1000), fingerprint("a")) for n in range(20)] + [day(20, rows(500), fingerprint("b"))]
    message = str(replay(Volume(), slices)[-1][0].message)
    assert "500 rows; that is 50% below the usual 1,000" in message
    assert "filter changed after the slice of 2024-01-20" in message


def test_a_partial_slice_is_skipped_and_an_uncounted_one_is_an_error() -> None:
    judged = replay(Volume(min=5), [day(0), day(1, rows(1), partial=True)])
    assert [each[0].status for each in judged] == ["error", "skipped"]


def test_an_hourly_job_is_watched_in_its_first_week() -> None:
    hour = timedelta(hours=1)
    slices = [
        SliceMetrics(MONDAY + n * hour, MONDAY + (n + 1) * hour, False, (rows(900 if n < 80 else 200),))
        for n in range(200)
    ]
    assert alarms(replay(Volume(), slices, "hour")) == list(range(80, 200))


def test_a_job_that_runs_once_a_week_learns_with_a_longer_lookback() -> None:
    random = Random(2)
    slices = [day(7 * n, rows(round(random.gauss(1000 if n < 30 else 400, 10)))) for n in range(70)]
    assert alarms(replay(Volume(lookback=180), slices)) == list(range(30, 70))


def test_a_large_loss_that_settles_at_a_small_one_warns_and_becomes_usual() -> None:
    def counts(settled: float) -> list[float]:
        usual = [1000 * (1 + 0.08 * Random(n).choice((-1, 0, 1))) for n in range(110)]
        return [count * (1 if n < 60 else 0.3 if n < 62 else settled) for n, count in enumerate(usual)]

    judged = judge(counts(0.63))
    *held, last = alarms(judged)
    assert held == list(range(60, last))
    assert last < 80
    assert judged[last][0].severity == "warning"
    assert alarms(judge(counts(0.5))) == list(range(60, 110))


def hourly(counts: Sequence[float]) -> list[Result]:
    starts = (MONDAY + timedelta(hours=n) for n in range(len(counts)))
    slices = [
        SliceMetrics(at, at + timedelta(hours=1), False, (rows(round(n)),))
        for at, n in zip(starts, counts, strict=True)
    ]
    return [result for (result,) in replay(Volume(), slices, "hour")]


def test_a_level_that_wanders_from_hour_to_hour_does_not_hide_a_halving_or_doubling() -> None:
    random, level, counts = Random(1), 0.0, []
    for _ in range(750):
        level = 0.95 * level + random.gauss(0, 0.1)
        counts.append(5000 * np.exp(level))
    results = hourly(counts)[21 * 24 :]
    assert np.mean([each.status == "failed" for each in results]) < 0.015
    assert np.mean([each.observed / 2 < each.expected_min for each in results]) > 0.9
    assert np.mean([each.observed * 2 > each.expected_max for each in results]) > 0.9


def test_an_hourly_loss_that_reaches_half_by_degrees_is_held() -> None:
    results = hourly([5000 * 0.96 ** (n / 24) for n in range(33 * 24)])
    assert {(each.status, each.severity) for each in results[-24:]} == {("failed", "error")}


def test_everyday_bursts_widen_the_margin_above_but_not_below() -> None:
    random = Random(1)
    results = hourly([1000 * random.paretovariate(3.5) for _ in range(900)])[21 * 24 :]
    assert np.mean([each.observed > each.expected_max for each in results]) < 0.01
    assert np.median([each.expected_min for each in results]) > 700


def test_a_noisy_feed_that_grew_and_then_lost_two_thirds_stays_failed() -> None:
    levels = [400] * 40 + [1000] * 30 + [330] * 21
    feeds = ([n * random.lognormvariate(0, 0.35) for n in levels] for random in map(Random, range(10)))
    assert sum(judge(counts)[-1][0].status == "failed" for counts in feeds) >= 9
