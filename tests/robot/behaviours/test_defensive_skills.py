"""The keeper's decisions and the goal-area rules. Our area is x < -600 and |y| < 350."""

import pytest

from fieldside.robot.behaviours.goalkeeper import should_clear
from fieldside.robot.world import ATTACKER, DEFENDER, GOALKEEPER
from support.controller_harness import ControllerHarness, create_world
from support.skill_harness import CHAMPION, build_cases, compute_force_degrees, run_skill_tick

KEEPER = (-697, 0, 90)
GAINS = vars(ControllerHarness(team=CHAMPION).playbook.gains)

BLOCK_CASES = {
    "ball-on-left": ((-300, 300), (0, 0), 90),
    "ball-on-right": ((-300, -300), (0, 0), -90),
    "ball-on-left-crossing-to-right": ((-300, 100), (-1000, -700), -90),
    "ball-on-right-crossing-to-left": ((-300, -100), (-1000, 700), 90),
}


@pytest.mark.parametrize("ball,velocity,expected_degrees", **build_cases(BLOCK_CASES))
def test_keeper_moves_towards_crossing_point(ball, velocity, expected_degrees):
    player = run_skill_tick(ball, KEEPER, role=GOALKEEPER, velocity=velocity)
    assert compute_force_degrees(player) == pytest.approx(expected_degrees, abs=20)
    assert player.speed_mm_s > 0


CHARGE_CASES = {
    "head-on-dribbler": ((-400, 0), [(-340, 0)], 1200),
    "no-opponent-at-ball": ((-400, 0), [(100, 0)], 0),
    "dribbler-out-of-range": ((-100, 0), [(-40, 0)], 0),
}


@pytest.mark.parametrize("ball,opponents,expected_mm_s", **build_cases(CHARGE_CASES))
def test_keeper_charges_only_nearby_dribbler(ball, opponents, expected_mm_s):
    player = run_skill_tick(ball, KEEPER, role=GOALKEEPER, opponents=opponents)
    assert player.speed_mm_s == expected_mm_s


CLEARANCE_CASES = {
    "uncontested-slow-ball": ((-600, 100), {}, True),
    "out-of-reach": ((-300, 0), {}, False),
    "fast-ball": ((-600, 100), {"velocity": (0, 400)}, False),
    "opponent-nearer": ((-600, 100), {"opponents": [(-520, 100)]}, False),
    "contested-until-timeout": (
        (-600, 100),
        {"opponents": [(-520, 100)], "player": {"slow_ms": 5000}},
        True,
    ),
}


@pytest.mark.parametrize("ball,options,expected", **build_cases(CLEARANCE_CASES))
def test_keeper_clears_only_when_safe(ball, options, expected):
    player, harness = (
        run_skill_tick(ball, KEEPER, role=GOALKEEPER, **options),
        ControllerHarness(team=CHAMPION),
    )
    world = create_world(ball, opponents=options.get("opponents", ()))
    assert should_clear(player, world, harness.controller.chassis, harness.playbook) == expected


FRONT_LIMIT_MM = -600 + GAINS["area_margin_mm"]
SIDE_LIMIT_MM = 350 + GAINS["area_margin_mm"] * GAINS["area_side_ratio"] // 1024
BOUND_CASES = {
    "in-front-of-area": ((-500, 0), GOALKEEPER, "low_x_mm", FRONT_LIMIT_MM),
    "left-of-area": ((-680, 500), GOALKEEPER, "low_y_mm", SIDE_LIMIT_MM),
    "right-of-area": ((-680, -500), GOALKEEPER, "high_y_mm", -SIDE_LIMIT_MM),
    "no-keeper-but-teammate-nearer": ((-500, 0), DEFENDER, "low_x_mm", FRONT_LIMIT_MM),
}


@pytest.mark.parametrize("robot,teammate_role,bound,expected_mm", **build_cases(BOUND_CASES))
def test_bounds_exclude_reserved_area(robot, teammate_role, bound, expected_mm):
    player = run_skill_tick((0, 0), robot, KEEPER, teammate_role=teammate_role)
    assert getattr(player, bound) == expected_mm
    assert abs(getattr(run_skill_tick((0, 0), robot), bound)) > 600  # alone, only the wall limits


EXIT_CASES = {
    "attacker-leaves-keepers-area": (ATTACKER, [(-697, -200)], True),
    "lone-attacker-plays-ball": (ATTACKER, [], False),
    "keeper-stays": (GOALKEEPER, [(-697, -200)], False),
}


@pytest.mark.parametrize("role,teammates,expected_exit", **build_cases(EXIT_CASES))
def test_second_defender_leaves_area(role, teammates, expected_exit):
    player = run_skill_tick(
        (-680, 300), (-650, 50), *teammates, role=role, teammate_role=GOALKEEPER
    )
    assert (compute_force_degrees(player) == 0 and player.speed_mm_s == 1200) == expected_exit


THEIR_AREA_CASES = {
    "teammate-inside": ((680, 100), 600 - GAINS["their_area_margin_mm"]),
    "teammate-beside-area": ((680, 500), 788),
    "teammate-behind": ((300, 100), 788),
}


@pytest.mark.parametrize("teammate,expected_mm", **build_cases(THEIR_AREA_CASES))
def test_second_attacker_stays_outside_their_area(teammate, expected_mm):
    assert run_skill_tick((650, 0), (500, 0), teammate).high_x_mm == expected_mm
