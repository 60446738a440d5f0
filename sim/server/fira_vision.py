"""FIRASim's vision packet for a served match."""

from ...host.geometry import wrap_rad
from ...host.league.messages import Environment
from ...host.specs import PitchSpec
from ...host.tracking.detections import COLOURS
from ...robot.controller import TICK_MS
from ...robot.world import BALL, MAX_ROBOTS
from ..match.loop import MatchState

_CENTRE_RADIUS_M = 0.2
_PENALTY_MARK_M = 0.375


def encode_environment(state: MatchState, pitch: PitchSpec) -> bytes:
    """Return FIRASim's packet for `state`: true values, with no noise or delay."""
    packet = Environment(step=int(state.ticks) * TICK_MS)
    packet.goals_blue, packet.goals_yellow = map(int, state.referee.goals)
    field = packet.field
    field.length, field.width = pitch.length_m, pitch.width_m
    field.goal_width, field.goal_depth = pitch.goal_width_m, pitch.goal_depth_m
    field.penalty_width, field.penalty_depth = pitch.area_width_m, pitch.area_depth_m
    field.center_radius, field.penalty_point = _CENTRE_RADIUS_M, _PENALTY_MARK_M
    for slot, body in enumerate(state.bodies.slots):
        if slot == BALL:
            entry = packet.frame.ball
            entry.z = body.radius_m  # as in FIRASim; it also keeps the message from being empty
        elif body.present:
            entry = getattr(packet.frame, f"robots_{COLOURS[slot // MAX_ROBOTS]}").add()
            entry.robot_id = slot % MAX_ROBOTS
            entry.orientation, entry.vorientation = wrap_rad(body.heading_rad), body.spin_rad_s
        else:
            continue
        entry.x, entry.y, entry.vx, entry.vy = body.x_m, body.y_m, body.vx_m_s, body.vy_m_s
    return bytes(packet.SerializeToString())
