"""Which of a side's robots may play, and which of them keeps goal."""

from ...robot.world import FREE_BALL, GOAL_KICK, MAX_ROBOTS
from ..errors import FieldsideError
from ..restarts import Restart

_KEEPER_INDEX, _TAKER_INDEX = 0, 1


def check_keeper_id(keeper_id: int | None, robot_count: int) -> None:
    """Reject a `[match] keeper_id` that a side of `robot_count` robots does not have."""
    if keeper_id is not None and keeper_id >= robot_count:
        raise FieldsideError(
            f"[match] keeper_id must be from 0 to {robot_count - 1} on this pitch, got {keeper_id}"
        )


class Roster:
    """The operator's and the referee's constraints on one side's robots, by id."""

    def __init__(self, robot_count: int) -> None:
        self._robot_count = robot_count
        self.keeper_id: int | None = None  # None leaves the choice to the coach
        self.benched_ids: set[int] = set()
        self.incoming_ids: set[int] = set()  # substitutes, until the operator's start
        # In a shoot-out: the robots off the pitch, and the one that plays the current kick.
        self.absent_ids: set[int] = set()
        self.shoot_out_id: int | None = None
        self.is_shoot_out_taker = False

    @property
    def stopped_ids(self) -> set[int]:
        """The robots that must not move."""
        if self.shoot_out_id is None:
            return self.benched_ids | self.incoming_ids
        return self.benched_ids | self.incoming_ids | (set(range(MAX_ROBOTS)) - {self.shoot_out_id})

    @property
    def current_keeper_id(self) -> int | None:
        """The robot that must play the goalkeeper's role now, if any."""
        if self.shoot_out_id is None:
            return self.keeper_id
        return None if self.is_shoot_out_taker else self.shoot_out_id

    def assign_pose_indices(
        self, restart: Restart, direction: int, skips_absent: bool, keeper_id: int | None = None
    ) -> dict[int, int]:
        """Return each playing robot's index in a placement, for a side that attacks `direction`.

        `keeper_id` overrides the roster's own.
        """
        skipped_ids = self.benched_ids | (self.absent_ids if skips_absent else set())
        keeper_id = self.keeper_id if keeper_id is None else keeper_id
        robot_ids = sorted(
            set(range(self._robot_count)) - skipped_ids,
            key=lambda robot_id: (robot_id != keeper_id, robot_id),
        )
        is_lone = len(robot_ids) == 1 < self._robot_count
        if is_lone and (self.absent_ids or robot_ids != [keeper_id]):
            needs_taker = restart.restart_type == FREE_BALL or (
                restart.taker_direction == direction and restart.restart_type != GOAL_KICK
            )
            return {robot_ids[0]: _TAKER_INDEX if needs_taker else _KEEPER_INDEX}
        return {robot_id: index for index, robot_id in enumerate(robot_ids)}
