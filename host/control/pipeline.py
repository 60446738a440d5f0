"""The one path from a tracker to a radio packet, for the simulator, `Pilot` and live play.

Apart from `configure_pipeline`, numba compiles this module.
"""

from ...robot.numeric.arrays import zeros
from ...robot.playbook import Playbook
from ...robot.protocol.command_frames import append_wheels
from ...robot.protocol.frame import FRAME_BYTES, WORLD_KINDS, compute_team_seed
from ...robot.world import MAX_ROBOTS, PLAY
from ..learning.sarsa import WeightsAndTraces
from ..specs import Setup
from ..teams.side_config import SideConfig
from ..tracking.team_view import TeamView, update_team_view
from ..tracking.tracker import Tracker
from .coach import Coach, decide_if_due, quantise_world, write_packet
from .factories import create_coach, create_playbook
from .packet_builder import Broadcast, Packet, get_frame_seed


class TeamPipeline:
    """One side's state between the tracker, which sides may share, and the radio."""

    def __init__(self) -> None:
        self.team_view = TeamView()
        self.coach = Coach()
        self.broadcast = Broadcast()
        self.playbook = Playbook()
        self.withheld_bits = 0  # by id: robots to send as unseen, which stops them
        # A strategy's commands, by id: wheel speeds for `wheel_bits`, and roles for `role_bits`.
        self.wheel_bits = 0
        self.kick_bits = 0
        self.left_permille = zeros(MAX_ROBOTS)
        self.right_permille = zeros(MAX_ROBOTS)
        self.role_bits = 0
        self.requested_roles = zeros(MAX_ROBOTS)


def configure_pipeline(
    pipeline: TeamPipeline, config: SideConfig, setup: Setup, robots_per_side: int
) -> None:
    """Set `pipeline` up for `config`, with frames that hold `robots_per_side` robots."""
    pipeline.team_view.is_yellow = config.colour
    pipeline.broadcast.team_seed = compute_team_seed(config.team_number)
    if config.team:
        pipeline.playbook = create_playbook(config.team, setup, len(config.robots))
        pipeline.coach = create_coach(config.team, robots_per_side)


def update_world(pipeline: TeamPipeline, tracker: Tracker, time_s: float) -> None:
    """Set the team's view and the coach's world to the tracker's estimate for `time_s`."""
    update_team_view(pipeline.team_view, tracker, time_s)
    for robot_id in range(MAX_ROBOTS):
        if (pipeline.withheld_bits >> robot_id) & 1:
            pipeline.team_view.objects[robot_id].known = 0
    quantise_world(pipeline.coach.world, pipeline.team_view, pipeline.playbook.pitch)


def _swap_requested_roles(pipeline: TeamPipeline) -> None:
    """Exchange the strategy's roles with the coach's fixed ones. A second call restores both."""
    for robot_id in range(MAX_ROBOTS):
        if (pipeline.role_bits >> robot_id) & 1:
            role = pipeline.coach.fixed_roles[robot_id]
            pipeline.coach.fixed_roles[robot_id] = pipeline.requested_roles[robot_id]
            pipeline.requested_roles[robot_id] = role


def process_frame(
    pipeline: TeamPipeline,
    tracker: Tracker,
    time_s: float,
    memory: WeightsAndTraces,
    packet: Packet,
    now_ms: int,
    defers_decision: bool,
) -> None:
    """Write into `packet` the world at `time_s`, with roles.

    With `defers_decision` the caller runs `decide_if_due` once the packet has been sent. The first
    decision of a play is never deferred, or the play would start with the last one's roles.
    """
    coach = pipeline.coach
    update_world(pipeline, tracker, time_s)
    if not (defers_decision and coach.next_decision_ms):
        decide_if_due(coach, pipeline.playbook, memory, now_ms)
    _swap_requested_roles(pipeline)
    write_packet(coach, pipeline.broadcast, packet, now_ms)
    _swap_requested_roles(pipeline)
    if pipeline.wheel_bits and coach.state == PLAY:  # otherwise the robots line up, or are halted
        packet.length = append_wheels(
            packet.buffer,
            packet.length - FRAME_BYTES[WORLD_KINDS[coach.robots_per_side - 1]],
            pipeline.left_permille,
            pipeline.right_permille,
            pipeline.wheel_bits,
            pipeline.kick_bits,
            pipeline.broadcast.header,
            get_frame_seed(pipeline.broadcast),
        )
