"""Position bounds on the VSSS pitch, for a robot of radius 38 mm."""

import pytest

from fieldside.robot.control.boundaries import (
    attenuate_field_at_bounds,
    limit_speed_at_bounds,
    update_position_bounds,
)
from fieldside.robot.player import FORCE_X, FORCE_Y, Player
from support.controller_harness import ControllerHarness
from support.skill_harness import build_cases

PITCH = ControllerHarness().playbook.pitch


def create_bounded_player(x_mm, y_mm, heading=0):
    player = Player()
    player.x_mm, player.y_mm, player.heading = x_mm, y_mm, heading
    update_position_bounds(player, 38, PITCH)
    return player


BOUND_CASES = {
    "beside-goal-mouth": ((0, 400), (-712, 712, 612)),
    "facing-goal-mouth": ((0, 0), (-712, 788, 612)),
    "inside-goal": ((770, 0), (-712, 788, 162)),
}


@pytest.mark.parametrize("position,expected", **build_cases(BOUND_CASES))
def test_bounds_follow_pitch_outline(position, expected):
    player = create_bounded_player(*position)
    assert (player.low_x_mm, player.high_x_mm, player.high_y_mm) == expected


FORCE_CASES = {
    "far-from-walls": ((0, 300), (800, 800), (800, 800)),
    "half-way-into-margin": ((0, 562), (800, 800), (800, 400)),
    "into-side-wall": ((0, 612), (800, 800), (800, 0)),
    "away-from-side-wall": ((0, 612), (800, -800), (800, -800)),
    "into-corner": ((-712, -612), (-800, -800), (0, 0)),
}


@pytest.mark.parametrize("position,force,expected", **build_cases(FORCE_CASES))
def test_force_into_wall_is_attenuated(position, force, expected):
    player = create_bounded_player(*position)
    player.field[FORCE_X], player.field[FORCE_Y] = force
    attenuate_field_at_bounds(player, 100)
    assert (player.field[FORCE_X], player.field[FORCE_Y]) == expected


SPEED_CASES = {
    "far-from-walls": ((0, 300, 1024), 1000, 1000),
    "50-mm-from-wall": ((0, 562, 1024), 1000, 560),
    "touching-wall": ((0, 612, 1024), 1000, 60),
    "reversing-into-wall": ((0, 612, 3072), -1000, -60),
    "reversing-from-wall": ((0, 612, 1024), -1000, -1000),
    "parallel-to-wall": ((0, 612, 0), 1000, 1000),
}


@pytest.mark.parametrize("pose,speed_mm_s,expected_mm_s", **build_cases(SPEED_CASES))
def test_speed_towards_wall_is_limited(pose, speed_mm_s, expected_mm_s):
    assert limit_speed_at_bounds(speed_mm_s, create_bounded_player(*pose), 100) == expected_mm_s
