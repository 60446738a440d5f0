"""Every stop condition. The mutation test runs these too, so they take no fixtures."""

from fieldside.robot import safety
from fieldside.robot.protocol.frame import compute_team_seed
from fieldside.robot.world import HALT, PLACE, PLAY
from support.controller_harness import ControllerHarness, FakeHost, create_world

RUNNING, HALTED, NO_SIGNAL, NOT_SEEN, WRONG_MOTION, CRASHED, ROLE_FAULT = range(7)  # wire codes
UNSYNCHRONISED, SYNC_LOST, SYNCHRONISED, DIRECT = range(4)
ZERO_DUTY = (0, 0)


def start_driving(now_ms=0, sequence=0):
    host, harness = FakeHost(sequence=sequence), ControllerHarness(now_ms=now_ms)
    harness.receive_chunk(host.build_session_frame())
    assert harness.step(host.build_world_frame()) != ZERO_DUTY
    return host, harness


def assert_stopped(harness, reason):
    assert (harness.duty, harness.controller.stopped_by) == (ZERO_DUTY, reason)


def test_motors_are_off_from_boot_until_play():
    host, harness = FakeHost(), ControllerHarness()
    harness.step(step_ms=0)
    assert_stopped(harness, NO_SIGNAL)
    harness.step(host.build_world_frame())  # from a host that has not announced itself
    assert_stopped(harness, NO_SIGNAL)
    harness.step(host.build_session_frame())
    assert_stopped(harness, HALTED)
    harness.step(host.build_world_frame(state=HALT))
    assert_stopped(harness, HALTED)
    assert harness.step(host.build_world_frame()) != ZERO_DUTY
    assert harness.controller.stopped_by == RUNNING


def test_initial_safety_state():
    assert vars(safety.Safety()) == {
        **dict.fromkeys(("session", "sequence", "last_frame_ms", "inconsistent_ms", "crashed"), 0),
        "sync_state": UNSYNCHRONISED,
        "clock_offset_ms": 0,
        "challenge": -1,
        "state": HALT,
        "silent_ms": 10_000,
    }


def test_signal_timeout_is_175_ms_across_clock_wraparound():
    for now_ms in (0, 2**30 - 100):
        _, harness = start_driving(now_ms)
        assert harness.step(step_ms=174) != ZERO_DUTY
        harness.step(step_ms=1)
        assert_stopped(harness, NO_SIGNAL)


def test_clock_wraparound_does_not_revalidate_old_frame():
    _, harness = start_driving()
    for step_ms in (10_000, 2**30 - 10_000, 25):
        harness.step(step_ms=step_ms)
        assert_stopped(harness, NO_SIGNAL)


def test_halt_in_stale_frame_stops_motors_immediately():
    for sequence_lag in (0, 50):
        host, harness = start_driving(sequence=100)
        host.sequence -= sequence_lag
        harness.step(host.build_world_frame(state=HALT), step_ms=0)
        assert_stopped(harness, HALTED)


def test_unseen_robot_stops_immediately():
    host, harness = start_driving()
    harness.step(host.build_world_frame(create_world(teammates=[None, (0, 0, 0)])), step_ms=0)
    assert_stopped(harness, NOT_SEEN)
    assert harness.step(host.build_world_frame()) != ZERO_DUTY


def test_invalid_frames_do_not_reset_signal_timeout():
    def create_frame_builder(sequence):
        return lambda _: FakeHost(sequence=sequence - 1).build_world_frame()

    for build_invalid_frame in (
        create_frame_builder(101),  # repeated
        create_frame_builder(100),  # stale
        create_frame_builder(101 + 2048),
        lambda host: host.build_world_frame(age_ms=248),
        lambda host: FakeHost(
            seed=compute_team_seed(0x4321), sequence=host.sequence
        ).build_world_frame(),
        lambda host: host.build_world_frame(create_world(ball=(2000, 0))),
        lambda host: host.build_world_frame(create_world(role=9)),
        lambda host: host.build_world_frame(state=3),
        lambda host: host.build_wheels_frame(1001, 0),
        lambda host: host.build_session_frame(),
        lambda host: host.build_targets_frame(0, 0, state=PLACE),
    ):
        host, harness = start_driving(sequence=100)
        for _ in range(7):
            harness.step(build_invalid_frame(host))
        assert_stopped(harness, NO_SIGNAL)


def test_frames_at_sequence_and_age_limits_are_accepted():
    host, harness = start_driving(sequence=4090)
    for _ in range(8):
        host.sequence += 2046
        assert harness.step(host.build_world_frame(age_ms=240)) != ZERO_DUTY
    assert harness.controller.lost_frames == 8 * 2046


def test_second_host_is_ignored_while_first_is_active():
    (first, harness), second = start_driving(), FakeHost(session=8)
    for _ in range(60):
        chunk = (
            first.build_wheels_frame(500, 500)
            + second.build_session_frame()
            + second.build_wheels_frame(-500, -500, state=HALT)
        )
        assert min(harness.step(chunk)) > 0


def test_restarted_host_is_accepted_after_one_second_timeout():
    (_, harness), restarted = start_driving(sequence=2000), FakeHost(session=8)
    harness.step(step_ms=999)
    assert (
        harness.step(restarted.build_session_frame() + restarted.build_world_frame(), step_ms=1)
        == ZERO_DUTY
    )
    assert (
        harness.step(restarted.build_session_frame() + restarted.build_world_frame()) != ZERO_DUTY
    )


def test_replayed_session_is_rejected_for_ten_seconds():
    (_, harness), replay = start_driving(sequence=1000), FakeHost()
    harness.step(step_ms=9999)
    assert (
        harness.step(replay.build_session_frame() + replay.build_world_frame(), step_ms=1)
        == ZERO_DUTY
    )
    assert harness.step(replay.build_session_frame() + replay.build_world_frame()) != ZERO_DUTY


def test_session_expires_after_ten_seconds():
    for silence_ms, expected_driving in ((9999, True), (10_000, False)):
        host, harness = start_driving()
        harness.step(step_ms=silence_ms)
        assert (harness.step(host.build_world_frame()) != ZERO_DUTY) == expected_driving


def test_one_second_of_inconsistent_motion_stops_motors_until_halt():
    state = safety.Safety()
    safety.accept_frame(state, 1, PLAY, 0)
    assert state.silent_ms == 0
    for is_inconsistent, span_ms in ((False, 300), (True, 600), (False, 100), (True, 499)):
        safety.record_motion_check(state, is_inconsistent, span_ms)
    assert safety.get_stop_reason(state, 1, 0) == RUNNING
    for is_inconsistent, span_ms in ((True, 1), (False, 500)):
        safety.record_motion_check(state, is_inconsistent, span_ms)
        safety.accept_frame(state, 2, PLAY, 0)
        assert safety.get_stop_reason(state, 1, 0) == WRONG_MOTION
    safety.accept_frame(state, 3, HALT, 0)
    assert state.inconsistent_ms == 0


def test_stalled_robot_in_open_space_reports_wrong_motion():
    host, harness = start_driving()
    for _ in range(60):
        harness.step(host.build_world_frame())
    assert_stopped(harness, WRONG_MOTION)


def test_crash_disables_motors_permanently():
    host, harness = start_driving()
    safety.record_crash(harness.controller.safety)
    assert harness.controller.safety.crashed is True
    for state in (PLAY, HALT, PLAY):
        harness.step(host.build_world_frame(state=state))
        assert_stopped(harness, CRASHED)


def test_role_fault_stops_motors_until_halt():
    host, harness = start_driving()
    harness.controller.player.fault_code = 1
    for _ in range(3):
        harness.step(host.build_world_frame())
        assert_stopped(harness, ROLE_FAULT)
    assert safety.get_stop_reason(harness.controller.safety, 1, 1) == ROLE_FAULT
    harness.step(host.build_world_frame(state=HALT))
    assert harness.step(host.build_world_frame()) != ZERO_DUTY


def complete_handshake(host, harness, received_ms):
    challenge = safety.issue_challenge(harness.controller.safety, harness.now_ms)
    harness.step(host.echo_challenge(challenge, received_ms), step_ms=0)


def join_radio_host(now_ms=70_001, host_ms=8000):
    """Return a host and a robot whose handshake was instant, at these two clock readings."""
    host, harness = FakeHost(), ControllerHarness(now_ms=now_ms)
    harness.step(host.build_session_frame(is_direct=False), step_ms=0)
    complete_handshake(host, harness, host_ms)
    return host, harness


def get_transit_ms(harness, timestamp_ms):
    return safety.get_transit_ms(harness.controller.safety, timestamp_ms, harness.now_ms)


def test_sync_states_match_wire_codes():
    codes = safety.UNSYNCHRONISED, safety.SYNC_LOST, safety.SYNCHRONISED, safety.DIRECT
    assert codes == (UNSYNCHRONISED, SYNC_LOST, SYNCHRONISED, DIRECT)


def test_radio_frames_are_rejected_without_matching_echo():
    host, harness = FakeHost(), ControllerHarness(now_ms=0x1FFFF)
    harness.step(host.build_session_frame(is_direct=False), step_ms=0)
    assert safety.issue_challenge(harness.controller.safety, harness.now_ms) == 0xFFFF
    for echo in (
        b"",
        host.echo_challenge(0xFFFE, 0),
        host.echo_challenge(0xFFFF, 0, robot_id=1),
        FakeHost(session=8).echo_challenge(0xFFFF, 0),
    ):
        assert harness.step(echo + host.build_world_frame(), step_ms=0) == ZERO_DUTY
    assert harness.step(host.echo_challenge(0xFFFF, 0) + host.build_world_frame()) != ZERO_DUTY


def test_frame_is_accepted_up_to_240_ms_in_transit():
    for now_ms, host_ms in ((70_001, 8000), (2**30 - 100, 32_760), (0, 16_384)):
        for transit_ms, is_accepted in ((240, True), (241, False), (2900, False)):
            host, harness = join_radio_host(now_ms, host_ms)
            harness.step(step_ms=transit_ms)
            harness.step(host.build_world_frame(timestamp_ms=host_ms), step_ms=0)
            assert (harness.controller.stopped_by == RUNNING) == is_accepted


def test_late_echo_does_not_make_backlog_fresh():
    host, harness = FakeHost(), ControllerHarness()
    harness.step(host.build_session_frame(is_direct=False))
    challenge = safety.issue_challenge(harness.controller.safety, harness.now_ms)
    harness.step(step_ms=8000)
    assert (
        harness.step(host.echo_challenge(challenge, 0) + host.build_world_frame(timestamp_ms=8))
        == ZERO_DUTY
    )
    assert harness.step(host.build_world_frame(timestamp_ms=8048)) != ZERO_DUTY


def test_echo_is_used_once():
    host, harness = join_radio_host()
    harness.step(host.echo_challenge(70_001 & 0xFFFF, 4000), step_ms=0)
    assert get_transit_ms(harness, 8000) == 0


def test_handshake_limits_offset_relaxation_to_8_ms():
    for received_ms, expected_transit_ms in ((7920, -80), (8400, 8)):
        host, harness = join_radio_host()
        complete_handshake(host, harness, received_ms)
        assert get_transit_ms(harness, 8000) == expected_transit_ms


def test_handshake_in_play_does_not_stop_motors():
    for host, harness in (join_radio_host(), start_driving()):
        harness.step(host.build_world_frame(timestamp_ms=8000))
        complete_handshake(host, harness, 8024)
        assert harness.controller.stopped_by == RUNNING


def test_early_frame_lowers_clock_offset():
    host, harness = join_radio_host()
    for timestamp_ms, expected_transit_ms in ((7920, 0), (8000, 0), (8080, 80)):
        harness.step(host.build_world_frame(timestamp_ms=timestamp_ms), step_ms=0)
        assert get_transit_ms(harness, 8000) == expected_transit_ms


def test_transit_time_is_signed():
    _, harness = join_radio_host()
    transits_ms = [get_transit_ms(harness, 8000 - delay_ms) for delay_ms in (16_383, 16_384, -1)]
    assert transits_ms == [16_383, -16_384, -1]


def test_three_second_timeout_requires_new_handshake():
    for silence_ms, expected_state in ((2999, SYNCHRONISED), (3000, SYNC_LOST)):
        host, harness = join_radio_host()
        challenge = safety.issue_challenge(harness.controller.safety, harness.now_ms)
        harness.step(step_ms=silence_ms)
        chunk = host.echo_challenge(challenge, 8000) + host.build_world_frame(timestamp_ms=11_000)
        assert (harness.step(chunk) != ZERO_DUTY) == (expected_state == SYNCHRONISED)
        assert harness.controller.safety.sync_state == expected_state
    complete_handshake(host, harness, 11_000)
    assert harness.step(host.build_world_frame(timestamp_ms=11_000)) != ZERO_DUTY


def test_rejoining_keeps_lost_state_for_same_session_and_voids_challenge():
    for session, expected_state in ((7, SYNC_LOST), (8, UNSYNCHRONISED)):
        (_, harness), host = join_radio_host(), FakeHost(session=session)
        harness.step(step_ms=3000)
        challenge = safety.issue_challenge(harness.controller.safety, harness.now_ms)
        harness.step(step_ms=7000)
        harness.step(host.echo_challenge(challenge, 0))
        assert harness.controller.safety.sync_state == expected_state


def test_session_frame_carries_halt():
    host, harness = start_driving()
    harness.step(host.build_session_frame(state=HALT), step_ms=0)
    assert_stopped(harness, HALTED)
