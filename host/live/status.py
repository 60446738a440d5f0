"""Read-only views of a live session: its world, its robots' links and a status line."""

from collections.abc import Iterator
from typing import Any

from ...robot.protocol.status_frame import Status
from ...robot.safety import HALTED, MAX_TRANSIT_MS, NO_SIGNAL
from ...robot.world import BALL
from ..control.live_side import LiveSide
from ..recording.world_snapshot import STATE_NAMES, WorldSnapshot, build_world_snapshot
from ..tracking.detections import COLOURS
from ..vision.vision_input import VisionInput
from .session import LiveSession

STOP_REASONS = ("ok", "halted", "no signal", "not seen", "wrong motion", "crashed", "role fault")
BENCHED, NOT_IN_KICK = "benched", "not in this kick"
_STALE_STATUS_S = 6.0


def build_tracked_world(vision: VisionInput, session: LiveSession | None = None) -> WorldSnapshot:
    """Return the tracked ball and robots, with `session`'s roles, play state, score and ends."""
    ball = vision.get_estimates()[BALL]
    sides = {side.colour: side for side in session.sides} if session else {}
    robots = [
        [
            (robot_id, robot, _get_role_name(sides[colour], robot_id) if colour in sides else "")
            for robot_id, robot in vision.get_known_robots(colour)
        ]
        for colour in range(2)
    ]
    tracked = vision.clock.time_s, ball if ball.known else None, robots
    if not session:
        return build_world_snapshot(*tracked)
    match_state = session.match_state
    goals, blue_direction = match_state.scorekeeper.goals, match_state.blue_direction
    return build_world_snapshot(*tracked, STATE_NAMES[match_state.state], goals, blue_direction)


def build_session_world(session: LiveSession) -> WorldSnapshot:
    """Return the tracked world with the play state, the score and the ends."""
    return build_tracked_world(session.vision, session)


def describe_robot_link(session: LiveSession, side: LiveSide, robot_id: int, now_s: float) -> str:
    """Return "ok", or the reason why the robot is stopped or unreachable."""
    if robot_id in side.roster.benched_ids:
        return BENCHED
    if robot_id in side.roster.incoming_ids:
        return "substitute, press g"
    is_on_pitch = side.team_view.objects[robot_id].known
    if session.match_state.is_shoot_out and not is_on_pitch:
        return NOT_IN_KICK
    if robot_id in side.held_ids:
        return "held, press g"
    if not is_on_pitch:
        return "not seen"
    if session.output.is_lockstep:
        return "ok"
    if robot_id not in side.statuses:
        return "no reply"
    received_at_s, status = side.statuses[robot_id]
    if now_s - received_at_s > _STALE_STATUS_S:
        return f"no reply for {now_s - received_at_s:.0f} s"
    if status.stopped_by == NO_SIGNAL and side.round_trips_ms[robot_id] > MAX_TRANSIT_MS:
        return f"radio delay {side.round_trips_ms[robot_id]} ms"
    is_fault = HALTED < status.stopped_by < len(STOP_REASONS)
    return STOP_REASONS[status.stopped_by] if is_fault else "ok"


def _get_role_name(side: LiveSide, robot_id: int) -> str:
    assert side.config.team
    return side.config.team.get_role_name(side.coach.world.role[robot_id])


def get_robot_statuses(session: LiveSession, now_s: float) -> Iterator[dict[str, Any]]:
    """Yield each robot's link state and the counters in its last status frame."""
    for side in session.sides:
        for robot_id in range(len(side.config.robots)):
            _, status = side.statuses.get(robot_id, (0.0, Status()))
            yield {
                "colour": COLOURS[side.colour],
                "id": robot_id,
                "link": describe_robot_link(session, side, robot_id, now_s),
                "lost_frames": status.lost_frames,
                "loop_us": status.loop_us,
                "battery_mv": status.battery_mv,
            }


def describe_state(session: LiveSession) -> str:
    """Return the play state, with the reason for a halt."""
    if session.fresh_at_s is None:
        return "HALT: late vision" if session.is_vision_late else "HALT: no vision yet"
    return session.match_state.interlock.describe_state()


def format_status_line(session: LiveSession, frame_rate_hz: float, now_s: float) -> str:
    """Return the operator's one-line summary of `session`."""
    match_state, vision = session.match_state, session.vision
    parts = [
        describe_state(session),
        "blue {}:{} yellow".format(*match_state.scorekeeper.goals),
        f"{frame_rate_hz:.0f} Hz, delay {session.age_ms} ms",
    ]
    for side in session.sides:
        for robot_id in range(len(side.config.robots)):
            role = _get_role_name(side, robot_id)[:1].upper()
            _, status = side.statuses.get(robot_id, (0.0, Status()))
            battery = f" {status.battery_mv / 1000:.1f}V" if status.battery_mv else ""
            parts.append(
                f"{robot_id}{role} {describe_robot_link(session, side, robot_id, now_s)}{battery}"
            )
        if unknown_tags := vision.unknown_tags[side.colour]:
            parts.append(f"unknown {COLOURS[side.colour]} tags {sorted(unknown_tags)[:5]}")
    if malformed_count := vision.malformed_count + session.malformed_command_count:
        parts.append(f"{malformed_count} malformed")
    return " | ".join(parts)
