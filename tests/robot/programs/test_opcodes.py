"""Each action and condition of evolved programs."""

from dataclasses import replace

import pytest

from fieldside.host.evolution.program_trees import ProgramSpec
from fieldside.robot import opcodes as op
from fieldside.robot.programs.conditions import evaluate_condition
from fieldside.robot.world import CHOOSE_OWN_ROLE
from support.controller_harness import ControllerHarness, create_world
from support.skill_harness import CHAMPION, build_cases, compute_force_degrees, run_skill_tick

# An opcode's name, a scene in which it is true, and one in which it is false.
# By default the robot is at the origin, facing +x, and the ball is at (300, 0).
CONDITION_CASES = [
    ("HAS_BALL", {"ball": (80, 0)}, {"ball": (-80, 0)}),
    ("HAS_BALL", {"ball": (95, 0)}, {"ball": (100, 0)}),
    ("OBSTACLE_AHEAD", {"opponents": [(150, 0)]}, {"opponents": [(0, 150)]}),
    ("COLLIDING", {"opponents": [(-100, 0)]}, {"opponents": [(150, 0)]}),
    ("BALL_NEAR_THEIR_GOAL", {"ball": (400, 0)}, {"ball": (400, 500)}),
    ("BALL_NEAR_OUR_GOAL", {"ball": (-400, 0)}, {"ball": (400, 0)}),
    ("BALL_TOWARDS_THEIR_GOAL", {"ball": (300, 50)}, {"ball": (0, 300)}),
    ("BALL_TOWARDS_OUR_GOAL", {"ball": (-300, 50)}, {"ball": (300, 50)}),
    (
        "NEAREST_THE_BALL",
        {"teammates": [(0, 0, 0), (600, 0, 0)]},
        {"teammates": [(0, 0, 0), (99, 0, 0)]},
    ),
    (
        "NEAREST_HOME",
        {"teammates": [(0, 0, 0), (99, 0, 0)]},
        {"teammates": [(0, 0, 0), (-99, 0, 0)]},
    ),
    ("BALL_IN_OUR_HALF", {"ball": (-1, 0)}, {"ball": (0, 0)}),
    ("BALL_COMING", {"velocity": (-400, 0)}, {"velocity": (-200, 0)}),
    ("OPPONENT_NEARER_THE_BALL", {"opponents": [(500, 0)]}, {"opponents": [(700, 0)]}),
]


@pytest.mark.parametrize(
    "name,true_scene,false_scene", CONDITION_CASES, ids=[case[0] for case in CONDITION_CASES]
)
def test_condition_distinguishes_scenes(name, true_scene, false_scene):
    harness = ControllerHarness()
    chassis, pitch = harness.controller.chassis, harness.playbook.pitch
    results = [
        evaluate_condition(getattr(op, name), create_world(**scene), 0, chassis, pitch)
        for scene in (true_scene, false_scene)
    ]
    assert results == [True, False]


def run_action(turn, move, ball, **options):
    """Run the action on a robot with a kicker at the origin, whose teammate is on its right."""
    programs = ProgramSpec(mode="team", trees=((op.BOTH, turn, move),) * 3)
    team, chassis = replace(CHAMPION, programs=programs), {"has_kicker": 1}
    return run_skill_tick(
        ball, (0, 0), (0, -500), role=CHOOSE_OWN_ROLE, team=team, chassis=chassis, **options
    )


FAR, NEAR = (300, 300), (70, 0)
# The turn, the move and the ball, then the expected direction, speed and kick.
ACTION_CASES = {
    "forward-to-ball": (op.TURN_TO_BALL, op.GO_FORWARD, FAR, 45, 1200, 0),
    "forward-to-goal": (op.TURN_TO_GOAL, op.GO_FORWARD, FAR, 0, 1200, 0),
    "forward-to-own-goal": (op.TURN_TO_HOME, op.GO_FORWARD, FAR, 180, 1200, 0),
    "forward-to-post": (op.TURN_TO_POST, op.GO_FORWARD, FAR, 180, 1200, 0),
    "forward-to-teammate": (op.TURN_TO_MATE, op.GO_FORWARD, FAR, -90, 1200, 0),
    "backward": (op.TURN_TO_BALL, op.GO_BACKWARD, FAR, 45, -1200, 0),
    "wait": (op.TURN_TO_BALL, op.WAIT, FAR, 45, 0, 0),
    "dribble-without-ball": (op.TURN_TO_GOAL, op.DRIBBLE, FAR, 0, 1200, 0),
    "dribble-with-ball": (op.TURN_TO_GOAL, op.DRIBBLE, NEAR, 0, 600, 0),
    "kick-without-ball": (op.TURN_TO_GOAL, op.KICK_BALL, FAR, 0, 1200, 0),
    "kick-with-ball": (op.TURN_TO_GOAL, op.KICK_BALL, NEAR, 0, 1200, 1),
    "noise-shot-without-ball": (op.TURN_TO_GOAL, op.NOISE_SHOOT, FAR, 0, 0, 0),
    "noise-shot-with-ball": (op.TURN_TO_GOAL, op.NOISE_SHOOT, NEAR, -22.5, 1200, 1),
    "shot-without-ball": (op.TURN_TO_HOME, op.SHOOT, FAR, 45, 1200, 0),
    "shot-with-ball": (op.TURN_TO_HOME, op.SHOOT, NEAR, 0, 1200, 1),
    "pass-with-ball": (op.TURN_TO_GOAL, op.PASS_BALL, NEAR, -90, 1200, 1),
    "double-up-leader": (op.TURN_TO_HOME, op.DOUBLE_UP, NEAR, 0, 1200, 0),
    "guard-line": (op.TURN_TO_GOAL, op.GUARD_LINE, FAR, 163.5, 1200, 0),
    "meet-ball": (op.TURN_TO_HOME, op.MEET_BALL, FAR, 45, 1200, 0),
}


@pytest.mark.parametrize("turn,move,ball,degrees,speed_mm_s,kick", **build_cases(ACTION_CASES))
def test_action_sets_direction_speed_and_kick(turn, move, ball, degrees, speed_mm_s, kick):
    player = run_action(turn, move, ball)
    assert compute_force_degrees(player) == pytest.approx(degrees, abs=2)
    assert (player.speed_mm_s, player.kick) == (speed_mm_s, kick)


@pytest.mark.parametrize(("ball", "expected_spin"), [((0, 65), -1), ((0, -65), 1), (FAR, 0)])
def test_spin_kick_action_spins_within_reach(ball, expected_spin):
    assert run_action(op.TURN_TO_GOAL, op.SPIN_KICK, ball).spin == expected_spin


@pytest.mark.parametrize(
    ("move", "expected_deflection"), [(op.AVOID_OBSTACLE, True), (op.GO_FORWARD, False)]
)
def test_only_avoid_action_steers_around_opponent(move, expected_deflection):
    player = run_action(op.TURN_TO_GOAL, move, FAR, opponents=[(120, 60)])
    assert (compute_force_degrees(player) < -20) == expected_deflection
