"""The expected range of amounts, such as rows or revenue, whose noise grows with their size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dq_spark.monitors.chance import rarity, root_margin, widening
from dq_spark.monitors.forecast import Flags, Numbers, fit, folded, phase_sums, quantiles
from dq_spark.monitors.incidents import LARGE, Readings
from dq_spark.monitors.levels import changes_of_level
from dq_spark.monitors.memory import Note, Past, slices_wanted
from dq_spark.monitors.timeline import Timeline

# A change by this factor or its inverse matters, so it fails once it is so many spreads below or above the forecast.
# A smaller change needs more proof.
_MATTERS, _SPREADS_BELOW, _SPREADS_ABOVE, _SPREADS_OF_SMALL = 0.62, 1.74, 1.8, 7.0
# A range that reaches beyond this factor would show no halving or doubling anyway. So its margin grows by up to half,
# for fewer false alarms, but not beyond the second times the highest value.
_NOISY, _LARGEST_BURST = 2.2, 3.0
# Where one slice in fifty comes this near to a doubling, the margin above grows with the bursts, up to so many times.
_NEAR_DOUBLING, _MOST_FOR_BURSTS = 0.87, 2.0
# However steady a series has been, a change of this share is no news.
_LEAST_CHANGE = 0.08
# On the calendar's days, the range runs from this share of the lookback's lowest value to this times its highest.
_HOLIDAY_LOW, _HOLIDAY_HIGH = 0.1, 2.5


class Scale:
    """Square roots of small amounts and logarithms of large ones, on which noise is about even.

    A series that has had both signs has no natural zero, and stays as it is.
    """

    def __init__(self, past: Numbers, counts: bool) -> None:
        known = ~np.isnan(past)
        size = np.abs(np.where(known, past, 0.0)).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        self.linear: Flags = np.logical_and((past < 0).any(axis=1), (past > 0).any(axis=1))
        self._knee = (0.02 * size + (20.0 if counts else 0.0))[:, None]
        self._knee[self._knee == 0] = 1.0
        self._unit = 50 * self._knee

    def of(self, values: Numbers) -> Numbers:
        shaped = values.reshape(len(self.linear), -1)
        scaled = np.copysign(2 * np.arcsinh(np.sqrt(np.abs(shaped) / self._knee)), shaped)
        return np.reshape(np.where(self.linear[:, None], shaped / self._unit, scaled), values.shape)

    def back(self, scaled: Numbers) -> Numbers:
        shaped = scaled.reshape(len(self.linear), -1)
        values = np.copysign(self._knee * np.sinh(np.minimum(np.abs(shaped), 200) / 2) ** 2, shaped)
        return np.reshape(np.where(self.linear[:, None], shaped * self._unit, values), scaled.shape)


class _Incidents(NamedTuple):
    """The notes of all series. `side` is 0 where no incident is held."""

    side: Numbers
    slices: Numbers
    seen: Numbers
    due: Numbers
    spread: Numbers


class _Model(NamedTuple):
    """What the past says about each series."""

    scale: Scale
    # On that scale: each bin's forecast and steady value; then this slice's usual value, and the misses around it.
    forecasts: Numbers
    pattern: Numbers
    middle: Numbers
    below: Numbers
    above: Numbers
    burst: Numbers
    """How far above its forecast one slice in fifty is."""
    # `middle` and `pattern` in the series' own units.
    usual: Numbers
    steadies: Numbers
    samples: Numbers
    thin: Flags

    @property
    def far(self) -> tuple[Numbers, Numbers]:
        """Where a large change begins, below and above."""
        low, high = np.sort([self.usual * LARGE, self.usual / LARGE], axis=0)
        return np.where(self.scale.linear, -np.inf, low), np.where(self.scale.linear, np.inf, high)


@dataclass(frozen=True)
class Outlook:
    """Reads one slice of a monitor whose first series is the whole scope, and the others its segments."""

    timeline: Timeline
    clock: int
    values: Numbers
    counts: bool
    """Whether the values are numbers of rows."""
    slack: float
    segments: int

    def read(self, past: Past, notes: Mapping[int, Note]) -> Readings:
        incidents = np.tile([[0.0], [0.0], [np.nan], [np.nan], [np.nan]], len(self.values))
        for row, note in notes.items():
            incidents[:, row] = (note.side * note.held, note.slices, note.seen, note.due, note.spread)
        rivals = np.full(len(self.values), float(max(self.segments, 1)))
        rivals[0] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            batches = [
                self._batch(some, self.values[at], rivals[at], _Incidents(*incidents[:, at]))
                for at, some in past.batches()
            ]
        return Readings._make(map(np.concatenate, zip(*batches, strict=True)))

    def _batch(self, past: Past, value: Numbers, rivals: Numbers, incidents: _Incidents) -> Readings:
        """`rivals` is the number of segments for a segment, and 0 for the whole."""
        timeline, off, held = self.timeline, self.timeline.days_off(self.clock), incidents.side != 0
        model = self._model(past, incidents)
        scale, usual, steady = model.scale, model.usual, model.steadies[:, -1]
        low, high = self._range(past, model, rivals)
        is_large = _is_large(value, model, low, high)
        outside = (value < low) | (value > high)
        if past.accepted.any():
            low, high = _reaching(low, high, usual, np.where(past.habits(timeline), past.values, np.nan), scale)
        excused = outside & (low <= value) & (value <= high)
        if self.counts:
            low, high = self._in_rows(past, model, rivals, low, high, excused)
        if off >= 0.5:
            low, high = self._on_holiday(past, low, high, scale)
        elif off:  # such as a week with a holiday
            low = np.floor(low * (1 - 1.5 * off)) if self.counts else low - np.abs(low) * 1.5 * off

        wanted = np.where(held, 0.0, slices_wanted(~np.isnan(past.taught), timeline.rhythm.needed))
        if timeline.bin == "hour":  # nothing foretells a job's first weekend
            alike = [clock - past.first for clock in timeline.same_hours(self.clock)]
            unseen = np.isnan(past.taught[:, alike]).all(axis=1) & bool(alike)
            wanted = np.maximum(wanted, unseen & ~held & ((value < low) | (value > high)))
        low, high = np.where(wanted, -np.inf, low), np.where(wanted, np.inf, high)

        # Hours run in streaks, so in its first day an incident is not kept up by some that are only a little low.
        young = (incidents.slices < timeline.rhythm.day) & (timeline.bin == "hour")
        evidence = _evidence(value, model, incidents, np.where(young, 0.3, 0.5))
        if off:  # a quiet holiday shows nothing, and one of its busy hours little
            evidence = np.clip(evidence, -1 if timeline.bin == "hour" else -np.inf, 0)
        still_off = np.where(incidents.side < 0, value < low, value > high) & (np.abs(value / usual - 1) > 0.2)
        evidence = np.where(still_off, np.maximum(evidence, 1), evidence)

        level, sunk = self._levels(past, model, value, rivals)
        unfit = (wanted > 0) | held | model.thin | (past.taught < 0).any(axis=1) | np.isnan(value) | excused
        level[unfit], sunk[unfit] = np.nan, 0
        spread, lost = np.maximum(model.below, model.above), np.zeros(len(value), bool)
        return Readings(
            value, usual, steady, low, high, wanted, is_large, evidence, spread, model.thin, ~scale.linear,
            lost, excused, level, sunk,
        )  # fmt: skip

    def _model(self, past: Past, incidents: _Incidents) -> _Model:
        scale = Scale(past.taught, self.counts)
        scaled = scale.of(past.taught)
        # Rain or news moves many hours in a row, so an odd hour says more about the next than an odd day does.
        forecasts, pattern = fit(scaled, self.timeline.rhythm, outlier=6.0 if self.timeline.bin == "hour" else 2.5)
        ordinary = ~np.isnan(scaled) & ~past.stood_in
        thin = ordinary.sum(axis=1) < self.timeline.rhythm.needed
        misses = np.where(ordinary & self._ever_open(past.taught), scaled - forecasts, np.nan)
        opening = past.stood_in & ~np.roll(past.stood_in, 1, axis=1)
        alarms = np.where(opening, scale.of(past.values) - forecasts, np.nan)
        cycle = self.timeline.rhythm.cycle
        below, above, burst, samples = _spreads(misses, alarms, forecasts, pattern[:, -1], cycle)
        below, above = (np.where(thin, np.fmax(each, incidents.spread), each) for each in (below, above))
        middle = np.where(incidents.side != 0, pattern[:, -1], forecasts[:, -1])
        if self.counts:
            middle, pattern = np.maximum(middle, 0), np.maximum(pattern, 0)
        usual, steadies = scale.back(middle), scale.back(pattern)
        return _Model(scale, forecasts, pattern, middle, below, above, burst, usual, steadies, samples, thin)

    def _range(self, past: Past, model: _Model, rivals: Numbers) -> tuple[Numbers, Numbers]:
        scale, usual, middle, wider = model.scale, model.usual, model.middle, widening(rivals)
        # Few misses understate how large a miss can be.
        unsure = 1 / np.maximum(model.samples, 4)

        def bound(side: int, spread: Numbers, spreads: Numbers | float) -> Numbers:
            direction = side * np.where(usual < 0, -1.0, 1.0)
            matters, noisy = (
                np.where(scale.linear, np.inf, np.abs(scale.of(usual * factor**direction) - middle))
                for factor in (1 / _MATTERS, _NOISY)
            )
            least, most = spreads * (1 + 18 * unsure), _SPREADS_OF_SMALL * (1 + 4 * unsure)
            margin = np.clip(matters, least * spread * wider, most * spread * wider)
            return scale.back(middle + side * (margin + np.clip(margin - noisy, 0, margin / 2)) * self.slack)

        doubling = np.where(scale.linear | (usual <= 0), np.inf, scale.of(2 * usual) - middle)
        bursty = np.clip(np.nan_to_num(model.burst / (_NEAR_DOUBLING * doubling)), 1, _MOST_FOR_BURSTS)
        low, high = bound(-1, model.below, _SPREADS_BELOW), bound(1, model.above, _SPREADS_ABOVE * bursty)
        largest = np.fmax(np.fmax.reduce(past.taught, axis=1), usual) * _LARGEST_BURST * wider * max(self.slack, 1)
        high = np.where((usual > 0) & ~scale.linear, np.fmin(high, largest), high)
        share = np.minimum(_LEAST_CHANGE * wider**2, 1 - LARGE) / (1 if self.counts else 4)
        least, (far_below, far_above) = np.abs(usual) * share * self.slack, model.far
        low, high = np.minimum(low, usual - least), np.maximum(high, usual + least)
        if self.timeline.is_near_holiday(self.clock):  # only a large change is news
            low, high = np.where(scale.linear, (low, high), (np.minimum(low, far_below), np.maximum(high, far_above)))
        # The second Sunday ever seen may be like the first, though no pattern has yet earned trust.
        peers, stood_in = (each[:, -1 :: -self.timeline.rhythm.cycle] for each in (past.taught, past.stood_in))
        seldom = np.count_nonzero(~np.isnan(peers), axis=1) < 3
        return _reaching(low, high, usual, np.where(np.logical_not(stood_in) & seldom[:, None], peers, np.nan), scale)

    def _in_rows(
        self, past: Past, model: _Model, rivals: Numbers, low: Numbers, high: Numbers, excused: Flags
    ) -> tuple[Numbers, Numbers]:
        """The range in whole rows. That of a segment allows for chance, and no rows at all is a case of its own."""
        root, chance = np.sqrt(model.usual), np.where(rivals > 0, root_margin(rivals) * self.slack, 0.0)
        low = np.minimum(low, np.maximum(root - chance, 0) ** 2)
        # Rows often come in bunches, which a small segment may not have shown yet.
        high = np.maximum(high, (np.maximum(root, chance) + 1.5 * chance) ** 2)
        empty = past.taught == 0
        as_busy = model.steadies >= model.usual[:, None] / 2
        was_empty = (empty & as_busy).any(axis=1) | empty[:, -1 :: -self.timeline.rhythm.cycle].any(axis=1) | excused
        misses = np.where(past.stood_in, np.nan, past.taught - model.scale.back(model.forecasts))
        misses /= np.sqrt(np.maximum(model.steadies, 1))
        rare = _rarity_of_none(np.minimum(model.usual, model.steadies[:, -1]), misses) > rarity(rivals) * self.slack
        # Rounding down must not excuse the loss of a table's only row.
        return np.maximum(np.floor(low), (low > 0.5) | (rare & ~was_empty)), np.ceil(high) + 1

    def _levels(self, past: Past, model: _Model, value: Numbers, rivals: Numbers) -> tuple[Numbers, Numbers]:
        timeline, rhythm = self.timeline, self.timeline.rhythm
        unusual = timeline.days_off(self.clock) or timeline.is_near_holiday(self.clock)
        if unusual or timeline.bin in ("month", "year") or timeline.lookback < 21 * rhythm.day:
            return np.full(len(value), np.nan), np.zeros(len(value))
        amounts = np.where(past.stood_in, np.nan, past.taught)
        amounts[:, -1] = value
        # A burst does not make up for a loss.
        most = np.maximum(model.steadies * 1.5, model.scale.back(model.pattern + model.below[:, None]))
        return changes_of_level(np.minimum(amounts, most), model.steadies, rhythm, rivals, self.slack, self.counts)

    def _ever_open(self, taught: Numbers) -> Flags:
        """Hours in which nothing ever arrives are easy to forecast, and say nothing about the others."""
        busy = (np.abs(taught) > 0).astype(float)
        return phase_sums(busy, self.timeline.rhythm.cycle) > 0

    def _on_holiday(self, past: Past, low: Numbers, high: Numbers, scale: Scale) -> tuple[Numbers, Numbers]:
        """Anything goes that is not far beyond all other days, at this hour."""
        days = folded(np.where(past.stood_in & ~past.accepted, np.nan, past.values), self.timeline.rhythm.day)[:, :, -1]
        lowest, highest = np.fmin(np.fmin.reduce(days, axis=1), high), np.fmax(np.fmax.reduce(days, axis=1), low)
        floor = np.where(lowest > 0, lowest * _HOLIDAY_LOW, lowest * _HOLIDAY_HIGH)
        ceiling = np.where(highest > 0, highest * _HOLIDAY_HIGH, highest * _HOLIDAY_LOW)
        if self.counts:
            floor, ceiling = np.maximum(np.floor(floor), lowest > 0), np.ceil(ceiling)
        width = high - low
        return np.minimum(low - width * scale.linear, floor), np.maximum(high + width * scale.linear, ceiling)


def _spreads(misses: Numbers, alarms: Numbers, forecasts: Numbers, steady: Numbers, cycle: int) -> tuple[Numbers, ...]:
    """How far forecasts for a slice like this one miss, below and above; the size of a burst; and how many misses."""
    # No single miss sets the margin, even among few.
    most, nearly_all = quantiles(np.abs(misses), 0.75, 0.95)
    limit = np.nan_to_num(np.where((misses == misses).sum(axis=1) < 40, 2.5 * most, 3 * nearly_all))[:, None]
    # That alarms are frequent does count, or each would narrow the margin and bring on the next.
    misses = np.clip(np.where(np.isnan(misses), alarms, misses), -limit, limit)
    known = ~np.isnan(misses)
    samples, sizes = known.sum(axis=1).astype(float), np.where(known, np.abs(misses), 0.0)
    mean = np.maximum(sizes.sum(axis=1) / np.maximum(samples, 1), 1e-300)
    sizes /= mean[:, None]

    def among(sizes: Numbers, weights: Numbers | Flags, prior: float) -> Numbers:
        """Their weighted mean, drawn towards 1 as if by so many more."""
        return np.asarray(((sizes * weights).sum(axis=1) + prior) / (weights.sum(axis=1) + prior))

    # Nights and weekends have a noise of their own, and so have quiet times, stormy hours and stormy weeks.
    noise = among(sizes[:, -1::-cycle], known[:, -1::-cycle], 4)
    apart = np.square((forecasts - forecasts[:, -1:]) / (2 * mean[:, None] + 0.1))
    noise *= among(sizes, known / np.square(1 + apart), 4)
    for recent in (3, 48):
        noise *= among(sizes[:, -1 - recent :], known[:, -1 - recent :], recent / 2)
    # A level that has left the usual one may go back at any time.
    noise *= 1 + np.minimum(np.abs(forecasts[:, -1] - steady) / 5, mean) / mean
    low, high, burst = quantiles(misses, 0.05, 0.97, 0.98)
    # These estimates overlap and come from few misses, so each counts by less than its full power.
    below, above = (mean * noise**0.45 * np.fmax(tail / mean, 0.2) ** 0.7 for tail in (-low, high))
    return below, above, burst, samples


def _is_large(value: Numbers, model: _Model, low: Numbers, high: Numbers) -> Flags:
    usual, (far_below, far_above) = model.usual, model.far
    # The end of a burst is no loss. Where doubling is common, a burst is not held unless it is far larger.
    loss = (value <= far_below) & ((value <= 0.75 * model.steadies[:, -1]) | (usual <= 0))
    gain = (value >= far_above) & ((high <= 2 * usual) | (value >= 3 * high) | (usual <= 0))
    return np.where(model.scale.linear, np.abs(value - usual) > high - low, loss | gain)


def _evidence(value: Numbers, model: _Model, incidents: _Incidents, most_left: Numbers) -> Numbers:
    """The log of the odds between the incident's level and the usual one, for noise with heavy tails.

    The incident is taken to leave at most `most_left` of the usual level, or for a gain at least the inverse.
    """
    scale, steady, ratio = model.scale, model.steadies[:, -1], incidents.seen / incidents.due
    ratio = np.where(ratio < 1, np.clip(ratio, 0.3, most_left), np.maximum(ratio, 1 / most_left))
    broken = np.where(scale.linear | (incidents.due == 0), steady + incidents.seen - incidents.due, steady * ratio)
    deviation = np.maximum((model.below + model.above) * 0.39, 0.02)
    well, ill = (np.log1p(((scale.of(value) - scale.of(each)) / deviation) ** 2 / 4) for each in (steady, broken))
    return np.asarray(np.nan_to_num(2.5 * (well - ill)))


def _rarity_of_none(usual: Numbers, misses: Numbers) -> Numbers:
    """Minus the log of the chance of no rows, for a negative binomial count. Poisson noise has misses of 1."""
    most, nearly_all = (np.nan_to_num(each, nan=1.0) for each in quantiles(np.abs(misses), 0.8, 0.99))
    # Only a count that has hardly ever moved is taken to be steadier than chance.
    dispersion = np.where(nearly_all < 0.3, 0.001, np.maximum((most / 1.28) ** 2, 1.001))
    return np.asarray(usual * np.log(dispersion) / (dispersion - 1))


def _reaching(low: Numbers, high: Numbers, usual: Numbers, others: Numbers, scale: Scale) -> tuple[Numbers, Numbers]:
    """The range, widened to leave the same margins around other values too."""
    if np.isnan(others).all():
        return low, high
    down, up = (scale.of(each.reduce(others, axis=1)) - scale.of(usual) for each in (np.fmin, np.fmax))
    return (
        np.where(down < 0, scale.back(scale.of(low) + down), low),
        np.where(up > 0, scale.back(scale.of(high) + up), high),
    )
