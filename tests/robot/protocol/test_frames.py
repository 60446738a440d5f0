import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldside.robot.protocol import frame
from fieldside.robot.protocol.world_frame import decode_speed, encode_speed
from fieldside.robot.world import BALL, CHOOSE_OWN_ROLE, PLACE, POLICY_ROLE, ROLE_COUNT
from support.controller_harness import ControllerHarness, FakeHost, create_world

poses = st.none() | st.tuples(
    st.integers(-900, 900), st.integers(-700, 700), st.integers(0, 1023).map(lambda a: 4 * a)
)


def connect_robot():
    host, harness = FakeHost(), ControllerHarness()
    harness.receive_chunk(host.build_session_frame())
    return host, harness


def test_world_frame_sizes():
    assert [len(FakeHost().build_world_frame(robots=robots)) for robots in (3, 5)] == [38, 54]


def test_frame_kinds_differ_by_four_bits():
    kinds = [kind for kind, size in enumerate(frame.FRAME_BYTES) if size]
    assert len(kinds) == 14
    assert min((a ^ b).bit_count() for a, b in itertools.combinations(kinds, 2)) == 4


@given(poses, st.lists(poses, max_size=5), st.lists(poses, max_size=5), st.integers(0, 3))
def test_world_frame_round_trip(ball, teammates, opponents, role):
    host, harness = connect_robot()
    sent = create_world(ball, teammates, opponents, role, (-1600, 25))
    harness.receive_chunk(
        host.build_world_frame(sent, max(len(teammates), len(opponents), 1), state=PLACE, age_ms=48)
    )
    assert vars(harness.controller.world) == vars(sent)
    assert (harness.controller.safety.state, harness.controller.age_ms) == (PLACE, 48)


def test_ball_speed_error_is_bounded_by_square_root():
    for speed in range(-4000, 4001):
        assert abs(decode_speed(encode_speed(speed)) - speed) <= 1 + abs(speed) ** 0.5 / 2
    assert decode_speed(encode_speed(10**6)) == 4032


@given(st.binary(max_size=300), st.integers(0, 51), st.integers(1, 400))
def test_parser_resynchronises_after_garbage(garbage, truncated_length, chunk_size):
    host, harness = connect_robot()
    stream = (
        garbage
        + host.build_world_frame(robots=5)[:truncated_length]
        + host.build_world_frame(create_world(ball=(123, 45)), 1)
    )
    for offset in range(0, len(stream), chunk_size):
        harness.receive_chunk(stream[offset : offset + chunk_size])
    assert (harness.controller.safety.sequence, harness.controller.world.x_mm[BALL]) == (2, 123)


def test_backlog_applies_newest_frame():
    host, harness = connect_robot()
    harness.receive_chunk(
        b"".join(host.build_world_frame(create_world(ball=(x, 0))) for x in range(40))
    )
    assert harness.controller.world.x_mm[BALL] == 39


def test_lost_frames_are_counted():
    host, harness = connect_robot()
    frames = [host.build_world_frame() for _ in range(10)]
    harness.receive_chunk(frames[0] + frames[4] + frames[9])
    assert harness.controller.lost_frames == 7


@pytest.mark.parametrize(("left", "right"), [(1000, 1000), (-500, 500), (0, -1000)])
def test_wheel_commands_set_motor_duty(left, right):
    host, harness = connect_robot()
    for _ in range(20):
        duty = harness.step(host.build_wheels_frame(left, right))
    assert duty == tuple(
        speed and round(speed * 0.92 + (80 if speed > 0 else -80)) for speed in (left, right)
    )


def test_held_kicker_has_one_third_duty_cycle():
    host, harness = connect_robot()
    kicks = []
    for _ in range(24):
        harness.step(host.build_wheels_frame(0, 0, kick_bits=1))
        kicks.append(harness.controller.kicker.on)
    assert kicks == 2 * ([1] * 4 + [0] * 8)


@pytest.mark.parametrize(("restart_type", "is_ours"), [(1, 0), (2, 1), (7, 1)])
def test_restart_and_taker_reach_robot(restart_type, is_ours):
    host, harness = connect_robot()
    world = create_world()
    world.restart_type, world.restart_is_ours = restart_type, is_ours
    harness.receive_chunk(host.build_world_frame(world, timestamp_ms=0x7FFF))
    assert vars(harness.controller.world) == vars(world)


def test_role_field_holds_eleven_user_roles_and_policy_role():
    host, harness = connect_robot()
    for role in (*range(ROLE_COUNT, CHOOSE_OWN_ROLE), POLICY_ROLE):
        harness.playbook.custom_role_bits = 1 << role
        harness.receive_chunk(host.build_world_frame(create_world(role=role)))
        assert (harness.controller.world.role[0], harness.controller.world.seen & 1) == (role, 1)
    assert CHOOSE_OWN_ROLE - ROLE_COUNT == 11
