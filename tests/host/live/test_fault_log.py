"""The log of faults and halts."""

from fieldside.host.live.fault_monitor import FaultMonitor
from support.live_harness import LiveHarness


def test_long_fault_logs_start_hold_and_end_once(caplog):
    harness = LiveHarness()
    harness.run_for_ms(1200)
    harness.camera = "off"
    harness.run_for_ms(4000)
    harness.camera = "live"
    harness.run_for_ms(500)
    assert caplog.messages == [
        "HALT on a fault: losing the vision.",
        "HALT after losing the vision.",
        "Fault ended after 4.0 s: losing the vision.",
    ]


def test_each_halt_logs_reason_once(caplog):
    harness = LiveHarness(referee="vss")
    for _ in range(2):
        for foul in ("GAME_ON", "STOP", "HALT"):
            harness.send_referee_command(foul=foul)
        for command in ("halt", "halt", "go"):
            harness.send_operator_command(command)
    assert caplog.messages == ["HALT by the referee.", "HALT by the operator."] * 2


def test_robot_fault_logs_start_and_end(caplog):
    harness = LiveHarness()
    harness.on_iteration = FaultMonitor(harness.session, "camera", None, 0).check_faults
    harness.run_for_ms(2500)
    robot = harness.robots.pop(0)
    harness.run_for_ms(1000)
    harness.robots.append(robot)
    harness.run_for_ms(2500)
    messages = [message for message in caplog.messages if "robot 0" in message]
    assert messages == ["Blue robot 0: not seen.", "Fault ended: blue robot 0."]
