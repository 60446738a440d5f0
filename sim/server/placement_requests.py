"""The poses that league teams request for a restart, and their legality."""

import logging
import math

from ...host.geometry import Place
from ...host.league.messages import VssPlacement, parse_message
from ...host.placements import CLEARANCE_RATIO, find_violation
from ...host.tracking.detections import COLOURS
from ...host.tracking.pitch_outline import is_in_field
from ...robot.world import BALL, FREE_BALL, GOAL_KICK, MAX_ROBOTS
from ..match.match import Match
from ..referee.rules import get_attack_direction

logger = logging.getLogger(__name__)

_Poses = dict[int, Place]  # by slot


class PlacementRequests:
    """Holds each colour's latest request until the restart is placed."""

    def __init__(self, match: Match) -> None:
        self._match, self._setup = match, match.factory.setup
        self._requests: dict[int, _Poses] = {}  # by colour

    def store_request(self, data: bytes) -> None:
        """Decode and store a placement packet, or raise MalformedPacketError."""
        world = parse_message(VssPlacement, data).world
        if world.teamColor in (0, 1):
            self._requests[world.teamColor] = {
                world.teamColor * MAX_ROBOTS + robot.robot_id: Place(
                    robot.x, robot.y, math.radians(robot.orientation % 360)
                )
                for robot in world.robots
                if robot.robot_id < self._match.state.sides[world.teamColor].robot_count
                and math.isfinite(robot.orientation)
            }

    def _merge_poses(self, requested: _Poses) -> _Poses:
        """Return the pose of everything on the pitch, as `requested` would leave it."""
        return {
            slot: requested.get(slot, Place(body.x_m, body.y_m))
            for slot, body in enumerate(self._match.state.bodies.slots)
            if body.present
        }

    def _find_violation(self, colour: int, requested: _Poses) -> str | None:
        if not all(is_in_field(self._setup.pitch, *pose[:2], 0) for pose in requested.values()):
            return "a robot is outside the walls"
        if self._setup.pitch.rules != "vsss":
            return None
        referee = self._match.state.referee
        restart, direction = referee.restart, get_attack_direction(referee, colour)
        poses = [
            Place(float(direction * pose.x_m), float(restart.flank * pose.y_m))
            for slot, pose in self._merge_poses(requested).items()
            if slot // MAX_ROBOTS == colour
        ]
        end = restart.end if restart.restart_type == FREE_BALL else restart.taker_direction
        return find_violation(self._setup, int(restart.restart_type), bool(end == direction), poses)

    def _has_collision(self, requested: _Poses) -> bool:
        bodies, poses = self._match.state.bodies.slots, self._merge_poses(requested)
        return any(
            math.dist(poses[slot][:2], pose[:2])
            < (bodies[slot].radius_m + bodies[other_slot].radius_m)
            * (1 if other_slot == BALL else CLEARANCE_RATIO)
            for slot in requested.keys() & poses.keys()
            for other_slot, pose in poses.items()
            if other_slot != slot
        )

    def _find_goal_kick_flank(self) -> int | None:
        """Return the sign of the taking keeper's y, since VSSReferee puts the ball on that side."""
        referee = self._match.state.referee
        poses = self._requests.get(int(referee.taker), {}).values()
        if referee.restart.restart_type != GOAL_KICK or not poses:
            return None
        keeper = min(poses, key=lambda pose: pose.x_m * referee.restart.taker_direction)
        return 1 if keeper.y_m >= 0 else -1

    def place_robots(self) -> None:
        """Place the restart. A team whose request is illegal or collides gets the default poses."""
        match = self._match
        match.place_for_restart(self._find_goal_kick_flank())
        requests, self._requests = self._requests, {}
        violations = {colour: self._find_violation(colour, requests[colour]) for colour in requests}
        colours = [colour for colour in requests if not violations[colour]]
        colours.sort(key=lambda colour: bool(colour != match.state.referee.taker))
        for accepted in (colours, colours[:1], colours[1:], []):  # the taker has priority
            poses = {slot: pose for colour in accepted for slot, pose in requests[colour].items()}
            if not self._has_collision(poses):
                break
        bodies = match.state.bodies.slots
        match.set_poses({slot: pose for slot, pose in poses.items() if bodies[slot].present})
        for colour in requests.keys() - accepted:
            cause = violations[colour] or "a robot collides with another or with the ball"
            logger.warning("Rejected %s's placement: %s.", COLOURS[colour], cause)
