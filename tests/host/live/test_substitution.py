"""Substitutions, the fixed keeper, and announcements of a low battery or a poor link."""

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.live.fault_monitor import FaultMonitor
from fieldside.host.live.robot_health import RobotHealth
from fieldside.host.live.substitution import apply_substitution
from fieldside.host.tracking.detections import Detection
from fieldside.robot.protocol.status_frame import Status
from fieldside.robot.safety import RUNNING
from fieldside.robot.signals import BATTERY_MV
from fieldside.robot.world import GOALKEEPER
from support.live_harness import FakeRadio, LiveHarness


@pytest.fixture
def harness():
    harness = LiveHarness(referee="vss")
    harness.send_referee_command(foul="KICKOFF", gameHalf=1)
    harness.run_for_ms(1000)
    return harness


def substitute(harness, robot_id, **change):
    return apply_substitution(harness.session, {"colour": 0, "id": robot_id} | change, 0)


def get_pose_x_m(harness):
    poses = harness.side.get_restart_poses(harness.match_state.restart)
    return {robot_id: pose.x_m for robot_id, pose in poses.items()}


@pytest.mark.parametrize("tag", [7, 0], ids=["new tag", "same tag"])
def test_substitute_waits_for_operator_and_not_for_referee(harness, tag):
    substitute(harness, 0, tag=tag)
    harness.robots[0] = Detection(tag, 0.2, 0.5, 0)
    harness.send_referee_command(foul="GAME_ON", gameHalf=1)
    assert RUNNING not in harness.run_for_ms(600)[50:]
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING
    assert harness.robot_firmware.controller.world.y_mm[0] == 500


def test_teammates_tag_is_swapped(harness):
    assert "swapped tags with robot 2" in substitute(harness, 0, tag=2)
    assert (harness.vision.tags[0], harness.side.roster.incoming_ids) == ([2, 1, 0], {0, 2})


def test_benched_robot_has_no_pose_and_waits_when_it_returns(harness):
    full_x_m = get_pose_x_m(harness)
    substitute(harness, 0, is_benched=True)
    assert get_pose_x_m(harness) == {1: full_x_m[0], 2: full_x_m[1]}
    harness.send_operator_command("go")
    assert RUNNING not in harness.run_for_ms(300)[50:]
    substitute(harness, 0, is_benched=False)
    assert RUNNING not in harness.run_for_ms(300)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


def test_keeper_takes_first_pose_and_keeps_role(harness):
    full_x_m, requests = get_pose_x_m(harness), []
    harness.session.on_restart.append(lambda: requests.append(get_pose_x_m(harness)))
    substitute(harness, 2, is_keeper=True)
    assert requests == [{2: full_x_m[0], 0: full_x_m[1], 1: full_x_m[2]}]
    harness.robots[2], harness.ball = Detection(2, 0.4, 0, 0), (0.5, 0)
    harness.send_referee_command(foul="GAME_ON", gameHalf=1)
    harness.run_for_ms(600)
    roles = harness.robot_firmware.controller.world.role
    assert [role == GOALKEEPER for role in roles[:3]] == [False, False, True]


@pytest.mark.parametrize(
    ("foul", "change", "cause"),
    [
        ("GAME_ON", {"tag": 5}, "in play"),
        ("STOP", {"tag": 256}, "255"),
        ("STOP", {"tag": None}, "expected one of"),
        ("STOP", {"id": 3, "tag": 5}, "does not control blue robot 3"),
        ("STOP", {"colour": 1, "is_benched": True}, "does not control yellow"),
    ],
)
def test_invalid_substitution_changes_nothing(foul, change, cause):
    harness = LiveHarness(referee="vss")
    harness.send_referee_command(foul=foul)
    with pytest.raises(FieldsideError, match=cause):
        substitute(harness, 0, **change)
    assert (harness.vision.tags[0], harness.side.roster.stopped_ids) == ([0, 1, 2], set())


@pytest.mark.parametrize(
    ("readings_mv", "limit_v", "is_low"),
    [
        ([8200, 6900, 6800, 6900], None, True),
        ([8200, 6000, 7600, 6000], None, False),
        ([8200, 6900, 6900, 6900, 7100], None, True),
        ([5400, 4400, 4400, 4400, 5600], None, False),
        ([3400] * 3, None, True),
        ([0] * 3, 5, False),
        ([7400] * 3, 7.5, True),
    ],
    ids=["two cells", "sag", "hysteresis", "replaced", "one cell", "not measured", "setting"],
)
def test_low_battery_detection(readings_mv, limit_v, is_low):
    health = RobotHealth(limit_v)
    for battery_mv in readings_mv:
        status = Status()
        status.battery_mv = battery_mv
        health.record_status(status, 0)
    assert health.is_battery_low == is_low


@pytest.mark.parametrize(("burst_ms", "battery_mv"), [(0, 8000), (300, 8000), (0, 6800)])
def test_poor_link_and_low_battery_are_announced_once(caplog, burst_ms, battery_mv):
    harness = LiveHarness(radio=FakeRadio(burst_ms=burst_ms))
    harness.robot_firmware.signals[BATTERY_MV] = battery_mv
    harness.on_iteration = FaultMonitor(harness.session, "camera", None, 0).check_faults
    harness.run_for_ms(10_000)
    for text, count in (("poor link", burst_ms > 0), ("low battery: 6.8 V", battery_mv < 7000)):
        assert caplog.text.count(text) == count
        assert "".join(harness.match_state.alerts.values()).count(text) == count
