"""Scripts of radio chunks for the three runtimes: generated, and from camera recordings."""

import csv
import math
import random
from dataclasses import replace

import numpy as np

from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.evolution.operators import Breeder, seed_global_rng
from fieldside.host.evolution.program_trees import OPCODE_NAMES, ProgramSpec
from fieldside.host.gains import get_gain_range
from fieldside.host.specs import LearningSpec
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team import Policy, create_untrained_team
from fieldside.robot.world import CHOOSE_OWN_ROLE, HALT, PLACE, PLAY, POLICY_ROLE, ROLE_COUNT
from support.controller_harness import SEED, THESIS, VSSS, FakeHost, create_world

ROLES = (*range(ROLE_COUNT), CHOOSE_OWN_ROLE)
_LOST_BALL_MM = (-850, 650)

_LARGEST = THESIS.replace_fields(
    pitch=THESIS.pitch.replace_fields(length_m=3.6, width_m=3.6, goal_width_m=2, goal_depth_m=0.19),
    ball=THESIS.ball.replace_fields(diameter_m=0.08),
    robot=THESIS.robot.replace_fields(
        size_m=0.25, track_m=0.03, top_speed_m_s=4, slew_m_s2=50, left_trim=2, motor_lag_s=0.5
    ),
)
_WIDEST = _LARGEST.replace_fields(
    robot=_LARGEST.robot.replace_fields(track_m=0.25, motor_lag_s=0.02, kick_m_s=0)
)
_SMALLEST = VSSS.replace_fields(
    pitch=VSSS.pitch.replace_fields(length_m=0.8, width_m=0.6, goal_width_m=0.1, area_width_m=0),
    ball=VSSS.ball.replace_fields(diameter_m=0.02),
    robot=VSSS.robot.replace_fields(
        size_m=0.04, track_m=0.03, top_speed_m_s=0.1, right_reversed=True
    ),
)
_LIMITED = _LARGEST.replace_fields(
    robot=_LARGEST.robot.replace_fields(
        max_acceleration_m_s2=19, grip=2, can_reverse=False, kinematics="unicycle", motor_lag_s=0
    )
)
SETUPS = {
    "vsss": VSSS,
    "thesis": THESIS,
    "large": _LARGEST,
    "wide": _WIDEST,
    "small": _SMALLEST,
    "limited": _LIMITED,
}


def create_random_policy_team(setup, state, seed=0):
    """Return a team whose policy table is random."""
    team = create_untrained_team(setup, state, LearningSpec(), 0, ("rule",))
    table = np.random.default_rng(seed).integers(0, 256, team.policy.table.shape, np.uint8)
    return replace(team, policy=Policy(state, team.policy.tiles, table))


def generate_script(setup, seed, kind="thesis", frame_count=1200, network=None, robot_count=None):
    """Return random valid frames among garbage. Odd seeds also set each gain to a limit."""
    rng = random.Random(seed)
    team = create_random_policy_team(setup, ("compact", "thesis")[seed // 2 % 2], seed)
    if seed % 2:
        team = replace(team, gains={name: rng.choice(get_gain_range(name)) for name in team.gains})
    if kind != "thesis":
        gains = team.gains if seed % 2 else resolve_team("champion", setup).gains
        team = replace(team, gains=gains | {name: 1 for name in gains if name.endswith("_switch")})
    if kind == "evolved":
        with seed_global_rng(seed):
            candidates = (Breeder(tuple(OPCODE_NAMES)).generate_tree(10) for _ in range(200))
            trees = tuple(sorted(candidates, key=len)[-3:])
        team = replace(team, programs=ProgramSpec(mode=("groups", "team")[seed % 2], trees=trees))
    playbook = create_playbook(replace(team, network=network), setup)
    pitch = playbook.pitch

    def sample_value(limit):
        return rng.choice((-limit, limit, 0, *(rng.randint(-limit, limit) for _ in range(4))))

    def sample_pose(near=None):
        if rng.random() < 0.03:
            return None
        x_mm, y_mm = sample_value(pitch.limit_x_mm), sample_value(pitch.limit_y_mm)
        if near and rng.random() < 0.5:
            x_mm = min(max(near[0] + sample_value(90), -pitch.limit_x_mm), pitch.limit_x_mm)
            y_mm = min(max(near[1] + sample_value(90), -pitch.limit_y_mm), pitch.limit_y_mm)
        return x_mm, y_mm, rng.randrange(4096)

    host, roles = FakeHost(sequence=4000), (*ROLES, *[CHOOSE_OWN_ROLE] * 20 * (kind == "evolved"))
    roles += (POLICY_ROLE,) * 20 * bool(network)
    steps = [(0, host.build_session_frame())]
    for index in range(frame_count):
        if index % 6 == 0:  # long enough for the wheels to reach their speed
            ball = sample_pose()
            teammates, opponents = ([sample_pose(ball) for _ in range(5)] for _ in range(2))
            speeds = sample_value(4032), sample_value(4032)
            world = create_world(ball, teammates, opponents, rng.choice(roles), speeds)
            state = rng.choices((PLAY, PLACE, HALT), (12, 1, 1))[0]
        header = {"state": state, "age_ms": abs(sample_value(240)), "decision": index // 3 % 2}
        header["poll_id"] = rng.randrange(-1, 5)
        if index % 100 > 90:
            chunk = host.build_wheels_frame(
                sample_value(1000), sample_value(1000), rng.randrange(32), **header
            )
        else:
            chunk = (
                host.build_targets_frame(sample_value(400), sample_value(300), **header)
                if state == PLACE
                else b""
            )
            chunk += host.build_world_frame(world, robot_count or rng.randint(2, 5), **header)
        if rng.random() < 0.1:
            chunk = rng.randbytes(rng.randrange(100)) + chunk[: rng.randrange(80)]
        steps.append((rng.choice((0, 1, 10, 25, 25, 25, 100, 170)), chunk))
    chassis = create_chassis(setup.robot, int(robot_count != 1), SEED)
    chassis.encoder_pulses_per_m = (0, 100, 900, 20_000)[seed % 4]
    return chassis, playbook, steps


def _parse_pose(row, name):
    if not row.get(f"{name}_x"):
        return None
    x_mm, y_mm = round(float(row[f"{name}_x"])), round(float(row[f"{name}_y"]))
    turns = float(row.get(f"{name}_orientation") or 0) / math.tau
    return None if (x_mm, y_mm) == _LOST_BALL_MM else (x_mm, y_mm, round(turns * 4096) % 4096)


def load_recorded_script(path, role, team):
    """Convert a CSV of camera positions to frames. A ball-only file gets a stationary robot."""
    host = FakeHost()
    steps = [(0, host.build_session_frame())]
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    times_s = [float(row.get("timestamp") or row["time"]) for row in rows]
    last_ball = None
    for index, (row, dt_s) in enumerate(
        zip(rows, np.diff(times_s, prepend=times_s[0]), strict=True)
    ):
        ball = _parse_pose(row, "ball") or _parse_pose(row, "raw")
        robot_pose = _parse_pose(row, "blue_robot") if "blue_robot_x" in row else (100, -200, 300)
        has_velocity = ball and last_ball
        velocity = [30 * (ball[axis] - last_ball[axis]) if has_velocity else 0 for axis in (0, 1)]
        last_ball = ball
        teammates = [(-700, 0, 1024), robot_pose, (0, 300, 0)]
        world = create_world(ball, teammates, [_parse_pose(row, "yellow_robot")], role, velocity)
        # The recorded robot did not obey these commands, so halts clear the resulting fault.
        state = HALT if index % 25 == 24 else PLAY
        frame = host.build_world_frame(world, age_ms=48, decision=index // 8 % 2, state=state)
        steps.append((min(round(dt_s * 1000), 255), host.build_session_frame() + frame))
    playbook = create_playbook(resolve_team(team, VSSS), VSSS)
    return create_chassis(VSSS.robot, 1, SEED), playbook, steps
