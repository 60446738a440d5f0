import math
import random

import pytest

from fieldside.robot.control.potential_fields import (
    add_robot_fields,
    add_wall_field,
    attraction,
    compute_zone_potential,
    repulsion,
)
from fieldside.robot.numeric.arrays import zeros
from support.controller_harness import THESIS, VSSS, ControllerHarness, create_world

PLAYBOOK = ControllerHarness(THESIS).playbook


def test_robot_fields_match_equations_4_2_and_4_3():
    rng = random.Random(1)
    for _ in range(500):
        teammate, opponent = ((rng.randint(-600, 600), rng.randint(-600, 600), 0) for _ in range(2))
        field = zeros(3)
        add_robot_fields(
            field,
            0,
            0,
            0,
            create_world(teammates=[(0, 0, 0), teammate], opponents=[opponent]),
            PLAYBOOK,
        )
        expected = [0, 0, 0]
        for (x, y, _), strength, spread_m2 in (
            (teammate, PLAYBOOK.gains.mate_strength / 1024, 0.1),
            (opponent, 0.2, 0.05),
        ):
            distance = math.hypot(x, y)
            potential = strength * math.exp(-((distance / 1000) ** 2) / spread_m2)
            for axis, component in enumerate((-x / distance, -y / distance, 1)):
                expected[axis] += potential * component
        assert [value / 1024 for value in field] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("y", [-740, -600, 0, 650])
def test_wall_field_points_inwards(y):
    field = zeros(3)
    add_wall_field(field, y, 762, PLAYBOOK.gains.wall_strength, PLAYBOOK.gains.wall_width_mm)
    expected = 0.1 * math.exp(-((0.762 - abs(y) / 1000) ** 2) / 0.02)
    assert field[1] / 1024 == pytest.approx(-math.copysign(expected, y), abs=0.003)


@pytest.mark.parametrize(("x", "y"), [(-1370, 0), (-500, 400), (0, 0), (900, -700)])
def test_zone_potential_matches_equation_4_6(x, y):
    expected = math.exp(-((x / 1000 + 1.37) ** 2 / 1.5 + (y / 1000) ** 2 / 0.7))
    assert compute_zone_potential(x, y, -1370, PLAYBOOK) / 1024 == pytest.approx(
        expected, abs=0.012
    )


def test_linear_fields_match_appendix():
    distances = (0, 50, 100, 150, 999)
    assert [attraction(d, 50, 100, 800) for d in distances] == [0, 0, 400, 800, 800]
    assert [repulsion(d, 50, 100, 800) for d in distances] == [800, 800, 400, 0, 0]


def test_widths_but_not_strengths_scale_with_pitch():
    vsss_gains = ControllerHarness(VSSS).playbook.gains
    assert vsss_gains.ball_width_mm == round(707 * 1.5 / 2.74)
    assert vsss_gains.ball_strength == PLAYBOOK.gains.ball_strength
