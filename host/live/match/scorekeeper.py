"""The score, and the outcome of the last play, which stays provisional until play resumes."""

import math

from ....robot.world import GOAL_KICK, KICK_OFF, PENALTY, PLAY_ON
from ...league.referee_packets import SHOOT_OUT_HALF, RefereeCommand
from ...specs import Setup
from ...tracking.team_view import Estimate

_MIN_DETECTIONS_IN_GOAL = 2
_MAX_COMMAND_DELAY_S = 0.5  # for a kick-off that follows a stop
_MAX_CAMERA_DELAY_S = 0.1  # the referee's command may precede the camera frame of the goal
_BALL_RETURN_S = 2.0
_REASSIGNMENT_S = 15.0  # after this, a correction adds a goal instead of reassigning the last


class Scorekeeper:
    """`goals` is indexed by colour. `restart_type` and `taker` are the provisional outcome."""

    def __init__(self, setup: Setup) -> None:
        self.goals = [0, 0]
        self.restart_type = PLAY_ON
        self.taker = 0
        self._goal_line_x_m = setup.pitch.length_m / 2
        self._goalpost_y_m = setup.pitch.goal_width_m / 2 + setup.ball.diameter_m / 2
        self._ball_radius_m = setup.ball.diameter_m / 2
        self._referee_goals: tuple[int, int] | None = None
        self._is_corrected = False
        self._last_scorer: int | None = None  # of the last goal that was finalised
        self._reassignable_until_s = -math.inf
        self._may_score = False  # the ball has been in play on the pitch, and was not relocated
        self._imminent_scorer: int | None = None  # the colour that is about to score
        self._in_goal_count = 0
        self._played_at_s = self._off_field_at_s = self._time_s = 0.0

    @property
    def is_ball_on_pitch(self) -> bool:
        """Whether the ball has been back on the pitch for 2 s."""
        return self._time_s - self._off_field_at_s > _BALL_RETURN_S

    def _award_goal(self, colour: int) -> None:
        self.goals[colour] += 1
        self.restart_type, self.taker = KICK_OFF, 1 - colour
        self._may_score = False

    def _annul_goal(self) -> None:
        if self.restart_type == KICK_OFF:
            self.goals[1 - self.taker] -= 1
        self.restart_type = PLAY_ON

    def record_ball_relocation(self) -> None:
        """Prevent a goal until the relocated ball has been in play on the pitch again."""
        self._may_score = False

    def observe_ball(
        self, ball: Estimate, is_detected: bool, time_s: float, in_play: bool, blue_direction: int
    ) -> None:
        """Award a goal for a ball in the goal. Only a detected ball counts, not a predicted one."""
        self._time_s = time_s
        if in_play:
            self._played_at_s = time_s
        elif time_s - self._played_at_s > _MAX_COMMAND_DELAY_S or self._imminent_scorer is None:
            self._may_score = False
        depth_m = abs(ball.x_m) - self._goal_line_x_m
        if not ball.known or depth_m > 0:
            self._off_field_at_s = time_s
        if not is_detected:
            return
        scorer = 0 if ball.x_m * blue_direction > 0 else 1
        is_between_posts = abs(ball.y_m) < self._goalpost_y_m
        if in_play:
            self._may_score = self.restart_type == PLAY_ON and (self._may_score or depth_m < 0)
            predicted_travel_m = (
                max(ball.vx_m_s if ball.x_m > 0 else -ball.vx_m_s, 0) * _MAX_CAMERA_DELAY_S
            )
            self._imminent_scorer = (
                scorer if is_between_posts and depth_m + predicted_travel_m > 0 else None
            )
        is_in_goal = is_between_posts and depth_m > self._ball_radius_m
        self._in_goal_count = self._in_goal_count + 1 if is_in_goal else 0
        is_eligible = (
            self._may_score and self._referee_goals is None and self.restart_type == PLAY_ON
        )
        if is_eligible and in_play and self._in_goal_count >= _MIN_DETECTIONS_IN_GOAL:
            self._award_goal(scorer)

    def handle_referee_command(self, command: RefereeCommand, is_new_half: bool) -> None:
        """Update the score and the provisional outcome from a referee command."""
        if command.score:
            self._adopt_referee_score(command.score)
        if self._is_corrected:
            return
        # In a shoot-out the next penalty follows a goal, as a kick-off does otherwise.
        is_shoot_out = command.half == SHOOT_OUT_HALF
        is_foul = command.restart_type in (PENALTY, GOAL_KICK) and not is_shoot_out
        if is_foul and command.taker is not None:
            if not command.score:
                self._annul_goal()
            if self.restart_type != KICK_OFF:
                self.restart_type, self.taker = command.restart_type, command.taker
            return
        # VSSReferee has no goal command. A kick-off while the ball enters a goal implies one.
        is_goal_restart = command.restart_type == (PENALTY if is_shoot_out else KICK_OFF)
        may_follow_goal = is_goal_restart and not command.score and not is_new_half
        if may_follow_goal and self._may_score and self._imminent_scorer is not None:
            self._award_goal(self._imminent_scorer)

    def _adopt_referee_score(self, goals: tuple[int, int]) -> None:
        previous, self._referee_goals = self._referee_goals, goals
        if previous is None:
            self.goals = list(goals)
            return
        for colour in range(2):
            change = goals[colour] - previous[colour]
            is_pending = self.restart_type == KICK_OFF and self.taker != colour
            if change > 0 and not is_pending:
                self.restart_type, self.taker = KICK_OFF, 1 - colour
            elif change < 0 and is_pending:
                self.restart_type = PLAY_ON
            if change:
                self.goals[colour] = goals[colour]

    def correct_goal(self, scorer: int | None) -> tuple[int | None, int | None] | None:
        """Credit the last goal to colour `scorer`, or annul it if that is None.

        Return the old and new scorers if this revises a goal that was already finalised.
        """
        is_pending = self.restart_type == KICK_OFF or self._is_corrected
        is_recent = self._time_s < self._reassignable_until_s
        previous = self._last_scorer
        if not is_pending and (scorer is None or (is_recent and scorer != previous)):
            if previous is not None:
                self.goals[previous] -= 1
                self._reassignable_until_s = self._time_s + _REASSIGNMENT_S
            if scorer is not None:
                self.goals[scorer] += 1
            self._last_scorer = scorer
            return None if previous == scorer else (previous, scorer)
        self._annul_goal()
        if scorer is not None:
            self._award_goal(scorer)
        self._may_score = False
        self._is_corrected = True
        return None

    def finalise_outcome(self) -> tuple[int, int]:
        """Return the last play's restart type and taker, and reset them for the next play."""
        if self.restart_type == KICK_OFF:
            self._last_scorer = 1 - self.taker
            self._reassignable_until_s = self._time_s + _REASSIGNMENT_S
        elif self._is_corrected:
            self._last_scorer, self._reassignable_until_s = None, -math.inf
        outcome = self.restart_type, self.taker
        self.restart_type, self._is_corrected, self._imminent_scorer = PLAY_ON, False, None
        return outcome
