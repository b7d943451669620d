"""Drift in the values of a column that has few: their shares shift, one vanishes, or one appears."""

from __future__ import annotations

import math
from itertools import repeat
from typing import NamedTuple

from dq_spark.monitors.baseline import Series, large
from dq_spark.monitors.ranges import Finding
from dq_spark.monitors.slices import Slice, Timeline
from dq_spark.monitors.wording import percent

_LEAST_SHIFT = 0.1
_LEAST_NEW_ROWS, _LEAST_NEW_SHARE = 3, 0.005
# A value that chance would give this many rows is absent by chance once in 160,000 slices.
_LEAST_MISSED_ROWS = 12
_LEAST_REPEATS = 10
_LISTED = 3


class Mix(NamedTuple):
    """Each value's share of the rows that have a value."""

    shares: dict[str, float]
    rows: float


def mix_of(each: Slice, column: str) -> Mix | None:
    """None unless every value is listed: one that is not may only have dropped out of the list."""
    if each.holds_times(column):
        return None  # new dates are expected; their range is judged instead
    detail = each.detail(column, "top_values")
    rows = sum(count for _, count in detail.get("values") or ())
    if not rows or not detail.get("complete"):
        return None
    if each.value(column, "mean") is not None and rows < _LEAST_REPEATS * len(detail["values"]):
        return None  # numbers that seldom repeat are measurements, in which new values are no news
    return Mix({str(value): count / rows for value, count in detail["values"]}, rows)


class Categories(Series):
    def __init__(self, timeline: Timeline, column: str, slack: float) -> None:
        self._mixes = [mix_of(each, column) for each in timeline.slices]
        super().__init__(timeline, self._mixes)
        self._column, self._slack = column, slack
        self._present = [mix for mix in self._mixes if mix]
        self._nearest = [self._compare(index, mix) if mix else None for index, mix in enumerate(self._mixes)]

    def judge(self, index: int, mix: Mix) -> Finding:
        line = self.timeline
        nearest = self._nearest[index] if mix == self._mixes[index] else self._compare(index, mix)
        shift, usual = nearest or (0.0, mix)
        shifts = [found[0] for found in self._nearest[line.window_from[index] : index] if found]
        # About the most that two random draws of these sizes from one mix differ by.
        chance = (1.5 + 0.4 * math.sqrt(len(usual.shares))) * math.sqrt(1 / mix.rows + 1 / usual.rows)
        limit = min(max(_LEAST_SHIFT, chance, 2.5 * large(shifts, 0.9)) * self._slack, 1.0)

        news = []
        if gone := self._vanished(index, mix):
            news.append(f"{_listed(gone)} vanished")
        if new := self._appeared(index, mix):
            news.append(f"{_listed(new)} appeared, in {percent(sum(mix.shares[value] for value in new))} of rows")
        if shift > limit and not news:
            now, before = mix.shares, usual.shares
            most = max(sorted({*now, *before}), key=lambda value: abs(now.get(value, 0) - before.get(value, 0)))
            news.append(
                f"{_listed([most])} went from {percent(before.get(most, 0))} to {percent(now.get(most, 0))} of rows"
            )
        if news:
            # Observed and expected agree with the verdict: no shift is allowed that adds or loses a value.
            limit = limit if shift > limit else 0.0
            return Finding(False, shift, 0.0, limit, f'The values of "{self._column}" changed: {"; ".join(news)}.')
        return Finding(True, shift, 0.0, limit, f'The values of "{self._column}" have their usual shares.')

    def _compare(self, index: int, mix: Mix) -> tuple[float, Mix] | None:
        """The share of rows that would have to change to give a usual mix, and that mix.

        It is the second nearest of the last three slices and those at the same point of the last cycles:
        a mix is usual once it has been seen twice.
        """
        end = self.seen[index]
        others = self._present[max(end - 3, self.seen[self.timeline.reach_from[index]]) : end] + self._peers(index)
        shares = mix.shares
        overlaps = [sum(map(min, shares.values(), map(other.shares.get, shares, repeat(0.0)))) for other in others]
        if not overlaps:
            return None
        overlap = large(overlaps, 1.0)
        return max(round(1 - overlap, 9), 0.0), others[overlaps.index(overlap)]

    def _peers(self, index: int) -> list[Mix]:
        line = self.timeline
        return [mix for cycle in line.cycles for _, peer in line.peers[cycle][index][:3] if (mix := self._mixes[peer])]

    def _earlier(self, index: int, count: int) -> list[Mix]:
        end = self.seen[index]
        return self._present[max(end - count, self.seen[self.timeline.lookback_from[index]]) : end]

    def _vanished(self, index: int, mix: Mix) -> list[str]:
        """Values that nearly every slice has had, in numbers that chance does not bring to nothing."""
        recent = self._earlier(index, self.timeline.needed)
        gone = []
        for value in sorted({*recent[-1].shares, *recent[-2].shares} - mix.shares.keys()):
            share = sorted(other.shares.get(value, 0.0) for other in recent)[1]
            if share * mix.rows < _LEAST_MISSED_ROWS * self._slack:
                continue
            peers = self._peers(index)
            due = not peers or any(value in peer.shares for peer in peers)
            if due and _settled(self._earlier(index, self.timeline.lookback)[::-1], share):
                gone.append(value)
        return gone

    def _appeared(self, index: int, mix: Mix) -> list[str]:
        """Values seen at most once before, and not at this point of the cycle."""
        least = max(_LEAST_NEW_SHARE, _LEAST_NEW_ROWS / mix.rows) * self._slack
        before_last, last = self._earlier(index, 2)
        new = [v for v in mix.shares.keys() - (last.shares.keys() & before_last.shares) if mix.shares[v] >= least]
        if not new:
            return []
        earlier, peers = self._earlier(index, self.timeline.lookback), self._peers(index)
        if not _settled(earlier, max(mix.shares[value] for value in new)):
            return []
        return [
            value
            for value in sorted(new)
            if sum(value in other.shares for other in earlier) < 2 and not any(value in peer.shares for peer in peers)
        ]


def _settled(mixes: list[Mix], share: float) -> bool:
    """Whether values of about this share seldom turn up for the first time. Batch numbers, for one, always do."""
    known_by = len(mixes) // 2
    seen = {value for mix in mixes[:known_by] for value in mix.shares}
    firsts = 0
    for mix in mixes[known_by:]:
        firsts += any(mix.shares[value] >= share / 4 for value in mix.shares.keys() - seen)
        if firsts > min(2, known_by - 1):
            return False
        seen.update(mix.shares)
    return True


def _listed(values: list[str]) -> str:
    shown = ", ".join(f'"{value[:60]}"' for value in values[:_LISTED])
    return shown + (f" and {len(values) - _LISTED} more" if len(values) > _LISTED else "")
