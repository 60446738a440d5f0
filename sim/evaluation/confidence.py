"""95% confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Interval(NamedTuple):
    """A mean, with half the width of its 95% confidence interval."""

    mean: float
    margin: float

    def __str__(self) -> str:
        return f"{self.mean:+.2f}" + (f" ± {self.margin:.2f}" if self.margin < math.inf else "")


def compute_confidence_interval(samples: NDArray[np.int64] | NDArray[np.float64]) -> Interval:
    """Return Student's t interval for the mean. The margin is infinite for a single sample."""
    from scipy.special import stdtrit  # imported on first use, to keep start-up fast

    count = len(samples)
    if count < 2:
        return Interval(float(samples.mean()), math.inf)
    standard_error = samples.std(ddof=1) / math.sqrt(count)
    return Interval(float(samples.mean()), float(stdtrit(count - 1, 0.975) * standard_error))
