import numpy as np
import pytest

from fieldside.sim.evaluation.confidence import compute_confidence_interval


@pytest.mark.parametrize(("count", "tabulated_t"), [(2, 12.706), (4, 3.182), (30, 2.045)])
def test_margin_matches_student_t_table(count, tabulated_t):
    samples = np.array([2, 4] * (count // 2))  # standard error 1 / sqrt(count - 1)
    assert compute_confidence_interval(samples) == pytest.approx(
        (3, tabulated_t / (count - 1) ** 0.5), rel=3e-4
    )


def test_single_sample_has_no_margin():
    assert str(compute_confidence_interval(np.array([2]))) == "+2.00"
