import math
from itertools import product

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.config.settings import load_settings
from fieldside.host.errors import FieldsideError
from fieldside.host.placements import (
    RESTART_TYPES,
    build_placements,
    find_violation,
    get_default_poses,
    get_placement_ball,
)
from fieldside.host.restarts import Restart, get_ball_position, get_team_pose
from fieldside.host.teams.loader import resolve_team
from fieldside.robot.world import GOAL_KICK, MAX_ROBOTS, PENALTY
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory

pytestmark = pytest.mark.quick
LEAGUE_PITCHES = ["vsss-3v3", "firasim-3v3", "vsss-5v5"]
COLLISION_M = 1.1 * 0.075

# Where VSSReferee puts opponents who defend +x, as (x_m, |y_m|), when we attack and defend.
REFEREE_OPPONENTS_M = {
    (3, "kick_off"): ([(0.2, 0), (0.4, 0), (0.675, 0)],) * 2,
    (3, "penalty"): (
        [(-0.1, 0.25), (-0.1, 0.4), (0.7125, 0)],
        [(-0.3, 0), (0.1, 0.4), (0.65, 0)],
    ),
    (3, "goal_kick"): (
        [(-0.225, 0.1), (-0.15, 0.32), (0.675, 0)],
        [(0.45, 0.32), (0.3, 0.47), (0.675, 0.27)],
    ),
    (3, "free_ball"): (
        [(0.575, 0.4), (0.3, 0.1), (0.675, 0)],
        [(-0.175, 0.4), (-0.1, 0.2), (0.675, 0)],
    ),
    (5, "kick_off"): ([(0.3, 0), (0.7, 0), (0.45, 0.2), (1.1, 0)],) * 2,
    (5, "penalty"): (
        [(-0.3, 0.7), (-0.3, 0.8), (-0.3, 0.3), (-0.3, 0.2), (1.0625, 0)],
        [(-0.6, 0), (0.3, 0.55), (0.3, 0.05), (0.3, 0.45), (1.03, 0)],
    ),
    (5, "goal_kick"): (
        [(0.15, 0), (0.6, 0.6), (0.5, 0.3), (0.2, 0.4), (1.03, 0)],
        [(-0.45, 0.45), (0.4, 0.5), (-0.2, 0.4), (-0.4, 0.2), (1.03, 0)],
    ),
    (5, "free_ball"): (
        [(0.8, 0.6), (0.3, 0.5), (-0.4, 0), (0.4, 0.1), (1.03, 0)],
        [(-0.3, 0.6), (0.4, 0.6), (-0.7, 0.1), (1.03, 0)],
    ),
}


def list_poses(setup, placements, restart, direction):
    robot_count = setup.pitch.robots_per_side
    return [
        get_team_pose(placements, restart, direction, robot_id, robot_count, 0.0375)
        for robot_id in range(robot_count)
    ]


@pytest.mark.parametrize("pitch", LEAGUE_PITCHES)
@pytest.mark.parametrize("name", RESTART_TYPES)
def test_default_placements_never_collide(pitch, name):
    setup = PITCHES[pitch]
    placements = build_placements(setup, resolve_team("champion", setup).gains)
    restart = Restart(setup.pitch)
    restart.restart_type = RESTART_TYPES[name]
    for direction, favoured, restart.flank in product((1, -1), repeat=3):
        restart.taker_direction = restart.end = favoured
        poses = list_poses(setup, placements, restart, direction)
        referee_m = REFEREE_OPPONENTS_M.get((len(poses), name), ((), ()))[favoured != direction]
        obstacles_m = [(direction * x_m, sign * y_m) for x_m, y_m in referee_m for sign in (1, -1)]
        obstacles_m += [pose[:2] for pose in list_poses(setup, placements, restart, -direction)]
        for pose, obstacle_m in product(poses, obstacles_m):
            assert math.dist(pose[:2], obstacle_m) > COLLISION_M
        for robot_id, pose in enumerate(poses):
            # The rules fix the free ball's robot, and only our keeper may be in our area.
            is_exempt = (name, robot_id) in (("free_ball", 1), ("goal_kick", 0))
            assert is_exempt or abs(abs(pose.y_m) - 0.4) > COLLISION_M


@pytest.mark.parametrize("pitch", LEAGUE_PITCHES)
def test_default_placements_are_legal(pitch):
    setup = PITCHES[pitch]
    gains = resolve_team("champion", setup).gains
    for restart_type, is_attacking in product(RESTART_TYPES.values(), (True, False)):
        poses = get_default_poses(setup, restart_type, is_attacking, gains)
        assert find_violation(setup, restart_type, is_attacking, poses) is None


def test_goal_kick_follows_league_positions():
    restart = Restart(PITCHES["vsss-5v5"].pitch)
    restart.restart_type = GOAL_KICK
    assert get_ball_position(restart) == pytest.approx((-0.95, 0))
    setup = PITCHES["vsss-3v3"]
    keeper = get_default_poses(setup, GOAL_KICK, True)[0]
    assert keeper.x_m < -0.6 and 0 < keeper.y_m < 0.35  # this selects the ball's side
    assert get_placement_ball(setup, GOAL_KICK, True).y_m > 0


def load_setup(tmp_path, table, text):
    path = tmp_path / "fieldside.toml"
    path.write_text(f"[placements.{table}]\n{text}\n")
    return load_settings(path).get_setup()


def test_placements_are_ignored_for_other_team_size(tmp_path):
    setup = load_setup(tmp_path, "kick_off", "attacking = [[-0.7,0,90], [-0.1,0,0], [-0.4,0,0]]")
    settings = load_settings(tmp_path / "fieldside.toml")
    assert settings.get_setup("firasim-3v3").placements == setup.placements
    assert not settings.get_setup("vsss-5v5").placements.kick_off.attacking
    assert not settings.get_setup(None, PITCHES["thesis-4v4"]).placements.kick_off.attacking


@pytest.mark.parametrize(
    ("table", "text", "expected"),
    [
        ("kick_off", "attacking = [[-0.7,0,90], [-0.1,0,0]]", "2 poses for 3 robots"),
        ("kick_off", "attacking = [[-700,0,90], [-100,0,0], [-400,0,0]]", "give metres"),
        ("kick_off", "attacking = [[-0.7,0,90], [-0.04,0,0], [-0.4,0,0]]", "overlaps the ball"),
        ("kick_off", "attacking = [[-0.7,0,90], [-0.1,0,0], [-0.15,0,0]]", "robots 1 and 2"),
        ("kick_off", "attacking = [[-0.7,0,90], [-0.1,0,0], [0.2,0.3,0]]", "opponents' half"),
        ("kick_off", "defending = [[-0.7,0,90], [-0.1,0,0], [-0.4,0,0]]", "within 0.20 m"),
        ("penalty", "attacking = [[-0.7,0,90], [0.2,0,0], [0.2,0.3,0]]", "only the taker"),
        ("penalty", "defending = [[-0.7,0,90], [-0.3,0.4,0], [0.1,0,0]]", "robot 1 must be"),
        ("penalty", "defending = [[0.7,0,90], [0.1,0.3,0], [0.1,0,0]]", "opponents' goal area"),
        ("goal_kick", "defending = [[-0.7,0,90], [-0.7,0.2,0], [0,0,0]]", "only the goalkeeper"),
        ("free_ball", "attacking = [[-0.7,0,0], [0.17,0.4,0], [0.1,0.1,0]]", "ball's quarter"),
        ("corner", "attacking = []", "unknown key 'corner'"),
    ],
)
def test_illegal_placement_is_rejected_with_reason(tmp_path, table, text, expected):
    with pytest.raises(FieldsideError, match=f"fieldside.toml: .*{expected}"):
        load_setup(tmp_path, table, text)


def test_configured_placement_applies_to_home_only_and_is_mirrored(tmp_path):
    setup = load_setup(
        tmp_path, "Penalty", "Defending = [[-0.7,0.05,30], [0.3,0.2,0], [0.5,-0.5,0]]"
    )
    factory = MatchFactory(setup, "rule", "rule")
    keepers = []
    for defender in (0, 1):
        match = Match(factory, 0, home_direction=-1)
        match.call_restart(PENALTY, taker=1 - defender)
        keeper = match.state.bodies.slots[defender * MAX_ROBOTS]
        keepers.append((keeper.x_m, keeper.y_m, keeper.heading_rad))
    assert keepers[0][:2] == pytest.approx((0.7, 0.05), abs=0.006)
    assert keepers[0][2] == pytest.approx(math.radians(150), abs=0.11)
    assert keepers[1][:2] == pytest.approx((-0.7025, 0), abs=0.006)
    assert not setup.strip_calibration().placements.penalty.defending
