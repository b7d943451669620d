"""The volume monitor on series of counts. All figures are percentages."""

import numpy as np
import pandas as pd

from dq_spark.monitors.options import Volume
from dq_spark.monitors.slices import RHYTHMS
from dq_spark.records import Metric
from scripts.monitor_bench.baselines import holt_winters, z_score
from scripts.monitor_bench.judging import Replay, failing, measured, opening, percent, spread_over

TRIALS = {"day": 20, "hour": 4}
WARM_UP = pd.Timedelta(days=21)
# In a slice of fewer rows, chance alone may hide a halving.
LARGE_SLICE = 50


class Series:
    def __init__(self, folder, name, bin, holidays):
        self.name, self.bin, self.holidays = name, bin, holidays
        self.counts = pd.read_csv(folder / f"{name}.csv", parse_dates=["time"]).groupby("time")["count"].last()
        times = self.counts.index
        self.ordinary, self.holiday = times >= times[0] + WARM_UP, np.zeros(len(times), bool)
        for start, end, kind in pd.read_csv(folder / f"{name}.unusual.csv").itertuples(index=False):
            within = (times >= start) & (times < end) & (times >= times[0] + WARM_UP)
            self.ordinary &= ~within
            self.holiday |= within & (kind == "holiday")

    def slices(self, counts):
        times = counts.index.to_pydatetime()
        return [
            measured(at, self.bin, Metric(None, "row_count", float(n))) for at, n in zip(times, counts, strict=True)
        ]

    def figures(self, failed, low, high):
        """A slice's range does not depend on its own rows, so it also judges the slice with rows removed or added."""
        counts = self.counts.to_numpy()
        tried = self.ordinary & (counts > 0) & ~failed
        halved, doubled, large = np.round(counts / 2) < low, counts * 2 > high, tried & (counts >= LARGE_SLICE)
        return {
            "false incidents": percent(opening(failed)[self.ordinary]),
            "failing": percent(failed[self.ordinary]),
            "holidays": percent(failed[self.holiday]),
            "15% lost": percent((np.round(counts * 0.85) < low)[tried]),
            "90% lost": percent((np.round(counts * 0.1) < low)[tried]),
            "halved": percent(halved[tried]),
            "doubled": percent(doubled[tried]),
            f"halved, {LARGE_SLICE}+": percent(halved[large]),
            f"doubled, {LARGE_SLICE}+": percent(doubled[large]),
        }


def of_monitor(series):
    replay = Replay(Volume(), series.slices(series.counts), series.bin, series.holidays)
    failed, times = failing(replay.results), series.counts.index
    low, high = (
        np.array([getattr(r, end) for (r,) in replay.results], float) for end in ("expected_min", "expected_max")
    )
    room = (times >= times[0] + pd.Timedelta(days=28)) & (times <= times[-1] - pd.Timedelta(days=21))
    held, noticed, random = [], [], np.random.default_rng(0)
    for first in spread_over(np.flatnonzero(series.ordinary & ~failed & room), TRIALS[series.bin]):
        counts = series.counts[times[first] : times[first] + pd.Timedelta(days=21, seconds=-1)]
        days, span = (counts.index - times[first]) / pd.Timedelta(days=1), slice(first, first + len(counts))
        lost, decayed = (
            failing(replay.instead(first, series.slices(pd.Series(random.binomial(counts, kept), counts.index))))
            for kept in (0.3, 0.98**days)
        )
        held.append(percent(lost[days >= 7]))
        # An alarm that the clean series has too is not the decay's.
        noticed.append((decayed & ~failed[span] & series.ordinary[span]).any())
    return series.figures(failed, low, high) | {"loss held": np.nanmean(held), "decay": percent(noticed)}


def of_baseline(series, detector):
    """It skips holidays, but for which it would do worse."""
    counts = series.counts.where(~series.holiday).asfreq("D" if series.bin == "day" else "h")
    rhythm = RHYTHMS[series.bin]
    bounds = detector(counts.to_numpy(float), rhythm.cycles[-1], rhythm.lookback)
    low, high = (pd.Series(each, counts.index)[series.counts.index].to_numpy() for each in bounds)
    return series.figures(((series.counts < low) | (series.counts > high)).to_numpy(), low, high)


def bench_volume(index):
    every = [Series(index.parent, *row) for row in pd.read_csv(index, keep_default_na=False).itertuples(index=False)]
    for bin in dict.fromkeys(series.bin for series in every):
        some = [series for series in every if series.bin == bin]
        table = pd.DataFrame({series.name: of_monitor(series) for series in some}).T
        summaries = {"dq_spark": _summary(table)}
        for detector in (z_score, holt_winters):
            summaries[detector.__name__] = _summary(pd.DataFrame([of_baseline(series, detector) for series in some]))
        print(f"\nVolume by {bin}\n{pd.concat([table, pd.DataFrame(summaries).T]).round(2).to_string()}")


def _summary(table):
    """Each series weighs the same. `failing` is that of the median series."""
    return {**table.mean(), "failing": table["failing"].median()}
