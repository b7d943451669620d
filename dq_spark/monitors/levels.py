"""Finds losses that no single slice shows, by comparing the last days together with the weeks before."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dq_spark.monitors.chance import rarity, widening
from dq_spark.monitors.forecast import Numbers, folded, quantiles, window_sums
from dq_spark.monitors.slices import Rhythm


class _Comparison(NamedTuple):
    """In days, or in weeks for weekly slices."""

    recent: int
    gap: int
    earlier: int


_SUDDEN, _SUDDEN_HOURS, _SLOW = _Comparison(5, 0, 21), _Comparison(3, 0, 21), _Comparison(3, 12, 14)
# A sudden loss is held if it leaves less than this share, and is so many times the usual change.
_SUNK, _SUNK_TIMES = 0.5, 4.0
# This share of the days' dispersion is allowed for. With all of it, most lasting losses in noisy feeds would pass.
_NOISE_ALLOWED = 0.65
# A slow loss must be so many times the usual change, within these bounds, and beyond the noise from day to day.
_SLID_TIMES, _SLID_LEAST, _SLID_MOST, _SLID_NOISE = 4.0, 0.2, 0.33, 3.75
_SLID_MOST_BY_HOUR = 0.27


def changes_of_level(
    amounts: Numbers, usual: Numbers, rhythm: Rhythm, rivals: Numbers, slack: float, counts: bool
) -> tuple[Numbers, Numbers]:
    """The factor by which each series' level has changed, or NaN; and for a loss to be held, the bins that show it.

    `rivals` is the number of segments for a segment, and 0 for the whole. Only the whole is watched for slow change.
    """
    known = ~np.isnan(amounts)
    seen, due = (folded(np.where(known, each, 0.0), rhythm.day, 0.0).sum(axis=2) for each in (amounts, usual))
    quick = _SUDDEN_HOURS if rhythm.day > 1 else _SUDDEN
    sudden, noise, expected = _change(seen, due, quick)
    sudden = sudden[:, -1]
    sunk = sudden < np.minimum(np.log(_SUNK), -_SUNK_TIMES * noise * slack * widening(rivals))
    # A count is at least as noisy as chance makes it. Days of hours are too few to say how much more.
    dispersion = np.maximum(_NOISE_ALLOWED * _dispersion(seen, due) if rhythm.day == 1 else 0.0, float(counts))
    # Minus the log of the chance that an amount falls so far.
    surprise = expected * (1 - np.exp(sudden) * (1 - sudden)) / dispersion
    sunk &= surprise > rarity(rivals) * slack * widening(rivals) ** 0.5

    slow, swing, _ = _change(seen, due, _SLOW)
    limit = np.maximum(np.clip(_SLID_TIMES * np.nan_to_num(swing), _SLID_LEAST, _SLID_MOST), _SLID_NOISE * noise)
    # A dip of a few days, as at Christmas, is not a new level.
    lasted = slow[:, [-1 - _SLOW.recent, -1 - 2 * _SLOW.recent]].max(axis=1) < -0.6 * limit * slack
    if rhythm.day > 1:  # a warning a month is few among hourly verdicts
        limit, lasted = np.minimum(limit, _SLID_MOST_BY_HOUR), np.True_
    slow = slow[:, -1]
    slid = (rivals == 0) & (slow < -limit * slack) & lasted
    level = np.exp(np.where(sunk, sudden, np.where(slid, slow, np.nan)))
    # A burst can hide a loss until the weeks just before have some of it too.
    sunk |= (level < _SUNK) & (rhythm.day > 1)
    return level, np.where(sunk, quick.recent * rhythm.day, 0.0)


def _dispersion(seen: Numbers, due: Numbers) -> Numbers:
    """The days' variance over their mean: 1 if rows come one by one, more if in groups. A new level adds little."""
    steps = np.abs(np.diff(np.where(due > 0, np.sqrt(seen) - np.sqrt(due), np.nan), axis=1))
    mean = np.nansum(steps, axis=1) / np.maximum(np.count_nonzero(steps == steps, axis=1), 1)
    return np.asarray(np.pi * mean**2)


def _change(seen: Numbers, due: Numbers, days: _Comparison) -> tuple[Numbers, Numbers, Numbers]:
    """The log of the change at each day, the median size of earlier changes, and what the last days were due."""
    back = days.recent + days.gap
    now, now_due = (window_sums(each, days.recent - 1, 1) for each in (seen, due))
    then, then_due = (window_sums(each, back + days.earlier - 1, 1 - back) for each in (seen, due))
    expected = now_due * then / then_due
    changes = np.log(np.maximum(now / expected, 0.01))
    # Holidays and gaps may have left too little of either stretch.
    daily = due.sum(axis=1, keepdims=True) / np.maximum((due > 0).sum(axis=1, keepdims=True), 1)
    changes[~((now_due >= daily * days.recent / 2) & (then_due >= daily * 5) & (expected > 0))] = np.nan
    earlier = np.abs(changes)
    earlier[:, -back:] = np.nan
    return changes, quantiles(earlier, 0.5)[0], expected[:, -1]
