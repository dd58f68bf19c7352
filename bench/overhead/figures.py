"""Estimates with their 95% confidence intervals, and the lines that show them beside their targets."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t at 97.5%, by degrees of freedom. Between two rows, the lower one errs on the wide side.
STUDENT_T = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 7: 2.36, 9: 2.26, 14: 2.14, 19: 2.09, 30: 2.04, 60: 2.00}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def verdict(self, target: float) -> str:
        if self.high <= target:
            return "met"
        return "MISSED" if self.low > target else "unresolved"


def single(value: float) -> Estimate:
    return Estimate(value, value, value)


def mean(values: Sequence[float]) -> Estimate:
    t = STUDENT_T[max(freedom for freedom in STUDENT_T if freedom < len(values))]
    middle = statistics.fmean(values)
    margin = t * statistics.stdev(values) / math.sqrt(len(values))
    return Estimate(middle, middle - margin, middle + margin)


def median(values: Sequence[float]) -> Estimate:
    """The interval comes from ranks, so outliers do not widen it. Under six values it is their range."""
    ranked = sorted(values)
    rank = max(0, math.floor(len(ranked) / 2 - 0.98 * math.sqrt(len(ranked)) - 0.5))
    return Estimate(statistics.median(ranked), ranked[rank], ranked[-1 - rank])


def show(what: str, estimate: Estimate, unit: str, target: float | None = None, note: str = "") -> None:
    digits = 3 if 0 < abs(estimate.value) < 0.1 else 2 if abs(estimate.value) < 10 else 1
    interval = f"[{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]" if estimate.low < estimate.high else ""
    goal = "" if target is None else f"target {target:.3g} {unit}: {estimate.verdict(target)}"
    print(f"  {what:<46}{estimate.value:>9.{digits}f} {unit:<3}{interval:<19} {goal:<28}{note}".rstrip(), flush=True)
