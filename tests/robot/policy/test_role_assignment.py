import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldside.host.control.factories import create_playbook
from fieldside.host.formations import ROLE_NAMES
from fieldside.host.teams.team import create_constant_team
from fieldside.host.teams.tilings import COMPACT_TILES, THESIS_TILES, build_tilings
from fieldside.robot.policy.role_assignment import (
    POLICY_ACTION,
    RoleAssignment,
    assign_roles,
    extract_features,
)
from fieldside.robot.policy.state_features import COMPACT_FEATURES, SECOND_IS_REARMOST
from fieldside.robot.policy.tile_coding import find_active_tiles
from fieldside.robot.world import CHOOSE_OWN_ROLE
from support.controller_harness import THESIS, VSSS, ControllerHarness, FakeHost, create_world
from support.runtimes.frame_sequences import create_random_policy_team

poses = st.tuples(st.integers(-1300, 1300), st.integers(-700, 700), st.just(0))
TEAMMATE_POSES = [(-1200, 0, 0), (-900, 300, 0), (200, 0, 0), (0, -300, 0)]
LEARNED = create_random_policy_team(THESIS, "compact")


def compute_assignment(team, world):
    assignment, playbook = RoleAssignment(), create_playbook(team, THESIS)
    extract_features(assignment, world, playbook)
    assign_roles(assignment, playbook, POLICY_ACTION)
    return assignment


def get_role_initials(team, teammates, **world):
    roles = compute_assignment(team, create_world(teammates=teammates, **world)).roles
    return "".join(
        ROLE_NAMES[role][0] if pose else "-" for role, pose in zip(roles, teammates, strict=False)
    )


@pytest.mark.parametrize(
    ("teammates", "expected"),
    [
        (TEAMMATE_POSES, "gdas"),
        (TEAMMATE_POSES[:2], "ga"),
        (TEAMMATE_POSES[:1], "a"),
        ([None, *TEAMMATE_POSES[1:]], "-gad"),
    ],
)
def test_rule_policy_matches_figure_4_17(teammates, expected):
    assert get_role_initials(create_constant_team(THESIS, "rule", 0), teammates) == expected


def test_thesis_actions_and_tiles_match_table_4_2():
    rows = [
        get_role_initials(create_constant_team(THESIS, "thesis", action), TEAMMATE_POSES)
        for action in range(6)
    ]
    assert rows == ["gads", "gasd", "gdas", "gdsa", "gsad", "gsda"]
    tiles = THESIS_TILES.build_robot_tiles()
    assert (tiles.tiling_count, tiles.cell_count, tiles.feature_count) == (4, 5000, 10)


def test_thesis_features_match_table_4_1():
    teammates = [(-1200, 0, 0), (-1100, -200, 0), (0, 500, 0), (1000, 100, 0)]
    world = create_world((900, -100), teammates, velocity=(-300, 0))
    features = list(
        compute_assignment(create_constant_team(THESIS, "thesis", 0), world).features[:10]
    )
    slopes, quadrants, zones = features[0:6:2], features[1:6:2], features[6:9]
    assert (slopes, quadrants, zones, features[9]) == ([2, 1, 0], [3, 3, 2], [0, 1, 2], 2)


@given(poses, st.lists(poses, min_size=1, max_size=5), st.lists(poses, max_size=5))
def test_assignment_has_attacker_and_features_in_range(ball, teammates, opponents):
    assignment = compute_assignment(LEARNED, create_world(ball, teammates, opponents))
    assert 0 in assignment.roles[: len(teammates)]
    assert all(0 <= feature <= 255 for feature in assignment.features)


def test_compact_state_is_independent_of_ids():
    assert (
        get_role_initials(LEARNED, TEAMMATE_POSES[::-1])
        == get_role_initials(LEARNED, TEAMMATE_POSES)[::-1]
    )


def get_active_cells(spec, features):
    active_cells = [0] * len(spec.widths)
    find_active_tiles(spec.build_robot_tiles(), features, active_cells)
    return active_cells


def test_shared_tile_count_falls_with_distance():
    spec = build_tilings(4093, 2, [(8, {0: 32, 1: 32})])
    shared = [
        len(set(get_active_cells(spec, [100, 100])) & set(get_active_cells(spec, [100 + gap, 100])))
        for gap in (0, 8, 16, 32)
    ]
    assert shared == [8, 6, 4, 0]


def test_tile_hash_collisions_are_rare():
    states = np.random.default_rng(0).integers(0, 256, (3000, COMPACT_FEATURES))
    states[:, SECOND_IS_REARMOST] //= 128
    used_cells = {
        cell for state in states for cell in get_active_cells(COMPACT_TILES, state.tolist())
    }
    tiles = {
        (
            tiling,
            *(
                (value + offset) // width
                for value, offset, width in zip(state, offsets, widths, strict=True)
                if width
            ),
        )
        for state in states.tolist()
        for tiling, (widths, offsets) in enumerate(
            zip(COMPACT_TILES.widths, COMPACT_TILES.offsets, strict=True)
        )
    }
    assert len(used_cells) > 0.85 * len(tiles)


def test_robots_agree_on_roles_one_decision_after_packet_loss():
    team, host, rng = create_random_policy_team(VSSS, "compact"), FakeHost(), random.Random(0)
    harnesses = [ControllerHarness(team=team, robot_id=robot_id) for robot_id in range(3)]
    disagreement_count = 0
    for frame_index in range(900):
        ball, *teammates = ((rng.randint(-700, 700), rng.randint(-600, 600), 0) for _ in range(4))
        world = create_world(ball, teammates, role=CHOOSE_OWN_ROLE)
        frame = host.build_session_frame() + host.build_world_frame(
            world, decision=frame_index // 10 % 2
        )
        is_lossy = frame_index // 10 % 3 == 1
        for harness in harnesses:
            harness.step(b"" if is_lossy and rng.random() < 0.5 else frame)
        is_agreed = len({tuple(harness.controller.world.role) for harness in harnesses}) == 1
        disagreement_count += not is_agreed
        assert is_agreed or is_lossy
    assert disagreement_count > 0
