"""The trend: its shapes, which a template draws as SVG, and whether things are getting better."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from typing import NamedTuple

Points = list[tuple[date, dict[str, int]]]
# Each state with its total in the trend, from the bottom of the chart up.
VERDICT_TREND = {"meets": "meeting", "not_assessed": "not_assessed", "falls_short": "falling_short"}
COMPOSITION_TREND = {"passed": "passed", "never_tested": "never_tested"}
_DAYS_COMPARED = 30


@dataclass(frozen=True)
class AreaChart:
    """Stacked areas, a day wide for each point."""

    days: list[date]
    # The top of the axis. It is even, so that the middle has a label too.
    top: int
    # Each state with its outline, from the back to the front.
    areas: list[tuple[str, str]]

    @property
    def ticks(self) -> list[int]:
        return [self.top, self.top // 2, 0]

    @property
    def dates(self) -> list[date]:
        return sorted({self.days[0], self.days[len(self.days) // 2], self.days[-1]})


def area_chart(points: Points, series: Mapping[str, str]) -> AreaChart:
    stacks = [list(accumulate(totals[name] for name in series.values())) for _, totals in points]
    most = max(1, *(stack[-1] for stack in stacks))
    step = 2 * 10 ** max(len(str(most)) - 2, 0)
    top = most + -most % step
    areas = [
        (state, f"M0 {top}{''.join(f'V{top - stack[place]}h1' for stack in stacks)}V{top}z")
        for place, state in enumerate(series)
    ]
    return AreaChart([day for day, _ in points], top, areas[::-1])


class Progress(NamedTuple):
    """The percentage of deployments that meet their baseline, now and on an earlier day."""

    now: int
    then: int
    since: date


def percent(part: int, whole: int) -> int:
    """Rounded down, so that 100 means all."""
    return 100 * part // whole if whole else 0


def progress(points: Points, meeting: int, deployments: int, *, days: int = _DAYS_COMPARED) -> Progress | None:
    """Against `days` ago, or the first day. None while there is no earlier day.

    It compares shares, since finding more deployments is neither better nor worse.
    """
    for day, totals in points[-1 - days : -1]:
        if counted := sum(totals[name] for name in VERDICT_TREND.values()):
            return Progress(percent(meeting, deployments), percent(totals["meeting"], counted), day)
    return None
