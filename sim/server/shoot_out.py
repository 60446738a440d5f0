"""A penalty shoot-out: only the taker and the keeper are on the pitch for each kick."""

import math

from ...robot.world import BALL, MAX_ROBOTS, PENALTY
from ..match.match import Match, Phase
from ..physics.dynamics import TICK_S
from ..referee.rules import get_attack_direction

_KICKS_PER_TEAM = 5  # and then one each, until the scores differ
_MAX_KICKS_PER_TEAM = 20  # two teams that cannot score draw
_KICK_TIMEOUT_TICKS = round(10 / TICK_S)


class ShootOut:
    """Calls alternate penalties, blue's first. As in VSSReferee, goals add to the match's score."""

    def __init__(self, match: Match) -> None:
        self._match, self._kick_count = match, 0
        self._removed_slots: list[int] = []
        self._has_entered_area = False
        self._started_at_ticks = 0

    @property
    def is_decided(self) -> bool:
        """Whether the trailing team cannot equalise with its remaining kicks."""
        goals = self._match.goals
        round_count = max(_KICKS_PER_TEAM, math.ceil(self._kick_count / 2))
        trailing_team = int(goals[1] < goals[0])
        remaining_count = round_count - (self._kick_count + 1 - trailing_team) // 2
        is_exhausted = self._kick_count >= 2 * _MAX_KICKS_PER_TEAM
        return abs(goals[0] - goals[1]) > remaining_count or is_exhausted

    def call_kick(self) -> None:
        """Stop play for the next penalty."""
        match = self._match
        self._has_entered_area, self._started_at_ticks = False, int(match.state.played_ticks)
        match.set_full_time(self._started_at_ticks + _KICK_TIMEOUT_TICKS + 1)
        match.call_restart(PENALTY, taker=self._kick_count % 2)
        self._kick_count += 1

    def restore_robots(self) -> None:
        """Return the robots that the last kick excluded, so that they can be placed."""
        while self._removed_slots:
            self._match.restore_robot(self._removed_slots.pop())

    def remove_other_robots(self) -> None:
        """Keep the taking team's robot nearest the ball, and the other's nearest its goal."""
        match = self._match
        referee, bodies = match.state.referee, match.state.bodies.slots
        goal_x_m = get_attack_direction(referee, referee.taker) * referee.half_length_m
        for team in range(2):
            is_taking = team == referee.taker
            target_x_m = bodies[BALL].x_m if is_taking else goal_x_m
            distances_m = {
                slot: math.hypot(bodies[slot].x_m - target_x_m, bodies[slot].y_m)
                for slot in range(team * MAX_ROBOTS, (team + 1) * MAX_ROBOTS)
                if bodies[slot].present
            }
            slots = sorted(distances_m, key=distances_m.__getitem__)
            for slot in slots[1:]:
                match.remove_robot(slot)
                self._removed_slots.append(slot)
            match.fix_keeper(team, slots[0] % MAX_ROBOTS if slots and not is_taking else None)

    def check_kick_end(self) -> bool:
        """Return whether the ball has scored, stalled, left the area or half, or timed out."""
        state = self._match.state
        referee, ball = state.referee, state.bodies.slots[BALL]
        if self._match.phase != Phase.PLAYING:
            return self._match.phase == Phase.AWAITING_REFEREE
        advance_m = ball.x_m * get_attack_direction(referee, referee.taker)
        is_in_area = (
            advance_m > referee.half_length_m - referee.area_depth_m
            and abs(ball.y_m) < referee.half_area_m
        )
        self._has_entered_area |= bool(is_in_area)
        has_timed_out = state.played_ticks - self._started_at_ticks >= _KICK_TIMEOUT_TICKS
        return bool(advance_m < 0 or has_timed_out or (self._has_entered_area and not is_in_area))
