"""The order of work between a camera frame and its radio frame."""

from fieldside.robot.world import ATTACKER, DEFENDER
from support.live_harness import LiveHarness


def test_radio_write_precedes_decision_and_callbacks(monkeypatch):
    harness = LiveHarness(baud=1_000_000, turnaround_ms=0)  # so that no frame is rate-limited
    harness.run_for_ms(1000)
    coach, events = harness.side.coach, []

    def record_event(name):
        events.append((name, "after decision" if coach.next_decision_ms > 1 else "before decision"))

    monkeypatch.setattr(harness.radio, "write", lambda _: record_event("write"))
    harness.session.on_frame.append(lambda *_: record_event("on_frame"))
    harness.session.on_packet.append(lambda *_: record_event("on_packet"))
    coach.next_decision_ms = 1
    while not events:
        harness.run_for_ms(1)
    assert events == [
        ("write", "before decision"),
        ("on_frame", "after decision"),
        ("on_packet", "after decision"),
    ]


def test_first_frame_of_play_carries_new_roles():
    harness = LiveHarness(start=False)
    harness.run_for_ms(1000)
    coach, sent_roles = harness.side.coach, []
    for robot_id in range(3):
        coach.choice.roles[robot_id] = DEFENDER
    harness.session.on_packet.append(lambda *_: sent_roles.append(list(coach.world.role)))
    harness.send_operator_command("go")
    harness.run_for_ms(100)
    assert ATTACKER in sent_roles[0]
