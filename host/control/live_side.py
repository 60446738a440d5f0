"""One team in live play: its pipeline, its restart targets and what its robots report."""

import math
import secrets

import numpy as np

from ...robot.numeric.arrays import zeros
from ...robot.numeric.fixed_point import TURN
from ...robot.protocol.command_frames import encode_targets
from ...robot.protocol.frame import (
    FRAME_BYTES,
    MIXED_KIND_MASK,
    SESSION,
    TARGETS,
    WORLD_KINDS,
    Header,
)
from ...robot.protocol.status_frame import Status
from ...robot.protocol.world_frame import encode_world
from ...robot.world import HALT, MAX_ROBOTS, PLACE, World
from ..geometry import Place
from ..learning.sarsa import create_weights_and_traces
from ..placements import build_placements
from ..restarts import Restart, get_team_pose
from ..specs import Setup
from ..teams.side_config import SideConfig
from ..tracking.tracker import COAST_S, Tracker
from .coach import decide_if_due, fix_keeper
from .packet_builder import Packet, begin_packet, get_frame_seed
from .pipeline import TeamPipeline, configure_pipeline, process_frame
from .roster import Roster

LONG_FAULT_S = 3.0
_TARGETS_PERIOD_MS = 200


class LiveSide(TeamPipeline):
    """`flash_options` are the command-line options that would flash a robot with this team."""

    def __init__(self, config: SideConfig, setup: Setup, flash_options: str = "") -> None:
        super().__init__()
        configure_pipeline(self, config, setup, setup.pitch.robots_per_side)
        self.config, self.colour, self.flash_options = config, config.colour, flash_options
        assert config.team
        self.placements = build_placements(setup, config.team.gains)
        self.is_learning = self.has_strategy = False
        self.memory = create_weights_and_traces(np.zeros(1))
        self.coach.rng.state = secrets.randbits(32)
        self.broadcast.session = 1 + secrets.randbelow(0xFFFF)
        self.statuses: dict[int, tuple[float, Status]] = {}  # by id, with each arrival time
        self.round_trips_ms: dict[int, int] = {}  # by id, of the last poll
        self.held_ids: set[int] = set()  # ids stopped after a long detection or radio loss
        self.roster = Roster(len(config.robots))
        self.keeper_y_m: float | None = None  # replaces its pose's y, in the camera's frame
        self._detected_at_s = [math.inf] * MAX_ROBOTS
        self._packet = Packet()
        self._targets_due_ms = 0

    @property
    def max_play_packet_bytes(self) -> int:
        """The size of a session frame and a world frame or, with a strategy, a mixed frame."""
        kind = WORLD_KINDS[self.coach.robots_per_side - 1] ^ (self.has_strategy * MIXED_KIND_MASK)
        return FRAME_BYTES[SESSION] + FRAME_BYTES[kind]

    def release_robots(self) -> None:
        """Let every held robot move again."""
        self.held_ids.clear()
        self._detected_at_s = [math.inf] * MAX_ROBOTS

    def get_restart_poses(
        self, restart: Restart, skips_absent: bool = False, keeper_id: int | None = None
    ) -> dict[int, Place]:
        """Return the poses for `restart` by id, in the camera's frame. See `Roster`."""
        robots, direction = self.config.robots, self.team_view.direction
        indices = self.roster.assign_pose_indices(restart, direction, skips_absent, keeper_id)
        poses = {}
        for robot_id, index in indices.items():
            radius_m = robots[robot_id].size_m / 2
            pose = get_team_pose(self.placements, restart, direction, index, len(robots), radius_m)
            is_on_line = index == 0 and self.keeper_y_m is not None
            poses[robot_id] = (
                Place(pose.x_m, self.keeper_y_m or 0, math.pi / 2) if is_on_line else pose
            )
        return poses

    def _encode_targets(self, restart: Restart, now_ms: int) -> bytes:
        x_mm, y_mm, heading = (zeros(MAX_ROBOTS) for _ in range(3))
        direction = self.team_view.direction
        # An absent robot also needs a target, in case it is detected before the next ones.
        poses = self.get_restart_poses(restart) | self.get_restart_poses(restart, skips_absent=True)
        for robot_id, (x_m, y_m, heading_rad) in poses.items():
            x_mm[robot_id] = round(1000 * direction * x_m)
            y_mm[robot_id] = round(1000 * direction * y_m)
            heading[robot_id] = round((heading_rad / math.tau + (direction < 0) / 2) * TURN) % TURN
        data, header = bytearray(FRAME_BYTES[TARGETS]), Header()
        header.sequence, header.state = self.broadcast.header.sequence, PLACE
        header.timestamp_ms = now_ms
        encode_targets(data, 0, x_mm, y_mm, heading, header, get_frame_seed(self.broadcast))
        return bytes(data)

    def encode_packet(
        self, tracker: Tracker, time_s: float, restart: Restart, now_ms: int, age_ms: int
    ) -> bytes:
        """Return the next packet. Hold any robot that has been unseen for LONG_FAULT_S."""
        self.held_ids.update(
            robot_id
            for robot_id, detected_at_s in enumerate(self._detected_at_s)
            if time_s - detected_at_s > LONG_FAULT_S
        )
        stopped_ids = self.held_ids | self.roster.stopped_ids
        self.withheld_bits = sum(1 << robot_id for robot_id in stopped_ids)
        fix_keeper(self.coach, self.roster.current_keeper_id)
        self.broadcast.age_ms = 0 if self.coach.state == HALT else age_ms
        process_frame(self, tracker, time_s, self.memory, self._packet, now_ms, True)
        for robot_id in range(MAX_ROBOTS):
            track = tracker.tracks[self.colour * MAX_ROBOTS + robot_id]
            is_waiting = robot_id in stopped_ids and time_s - track.detected_at_s <= COAST_S
            if is_waiting or self.team_view.objects[robot_id].known:
                self._detected_at_s[robot_id] = time_s
        data = bytes(self._packet.buffer[: self._packet.length])
        if self.coach.state != PLACE:
            self._targets_due_ms = 0
        elif now_ms >= self._targets_due_ms:
            self._targets_due_ms = now_ms + _TARGETS_PERIOD_MS
            return self._encode_targets(restart, now_ms) + data
        return data

    def decide_roles(self, now_ms: int) -> None:
        """Run the coach if it is due. It is the slowest step, so call it after sending."""
        decide_if_due(self.coach, self.playbook, self.memory, now_ms)

    def encode_halt_packet(self, now_ms: int) -> bytes:
        """Return a halt that does not depend on the tracker's state."""
        packet, broadcast = Packet(), self.broadcast
        broadcast.age_ms = 0
        begin_packet(broadcast, packet, HALT, 0, now_ms)
        seed = get_frame_seed(broadcast)
        end = encode_world(packet.buffer, 0, World(), 1, broadcast.header, seed)
        return bytes(packet.buffer[:end])
