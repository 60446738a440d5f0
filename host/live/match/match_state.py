"""The state of a live match: motion permission, restarts, the score and the rewards."""

import logging
import math
import secrets
from collections.abc import Callable, Sequence
from functools import partial

from ....robot.world import BALL, HALT, KICK_OFF, PENALTY, PLACE, PLAY, PLAY_ON
from ...control.coach import reward_restart, set_game_state, set_restart
from ...control.live_side import LiveSide
from ...league.referee_packets import SHOOT_OUT_HALF, RefereeCommand
from ...learning.sarsa import clear_traces
from ...restarts import Restart
from ...specs import MatchSpec, Setup
from ...vision.vision_input import VisionInput
from ..interlock import MotionInterlock
from ..online_learning import OnlineLearner
from .attack_direction import infer_blue_directions
from .penalties import PenaltyPlanner
from .scorekeeper import Scorekeeper

logger = logging.getLogger(__name__)

_SCORERS = {"blue_scored": 0, "yellow_scored": 1, "nobody_scored": None}
OPERATOR_COMMANDS = ("halt", "go", "line_up", "change_ends", *_SCORERS)
_BALL_IN_PLAY_M = 0.05
_FREE_KICK_TIMEOUT_S = 10.0


class LiveMatchState:
    """Combines the referee, the operator and the vision into each coach's play state."""

    def __init__(
        self,
        setup: Setup,
        spec: MatchSpec,
        vision: VisionInput,
        sides: Sequence[LiveSide],
        interlock: MotionInterlock,
    ) -> None:
        self.interlock, self.spec = interlock, spec
        self.alerts: dict[str, str] = {}  # messages for the operator, by subject
        self.scorekeeper = Scorekeeper(setup)
        self.restart = Restart(setup.pitch)
        self.state = HALT
        self.learning: OnlineLearner | None = None
        self.blue_direction = 1 if spec.blue_defends == "-x" else -1
        self._changes_ends = spec.change_ends
        self._vision, self._sides, self._pitch = vision, sides, setup.pitch
        self.half = self.elapsed_s = self._ball_track_resets = 0
        self.is_ready = False  # the camera and the radio have both delivered data
        self.on_first_command: Callable[[RefereeCommand], object] | None = None
        self.must_verify_direction = self._was_referee_playing = False
        self.has_assumed_ends = False  # `change_ends` has applied, and is not yet verified
        self._restart_command = RefereeCommand(HALT)  # the latest that named a restart
        self._planners = {side: PenaltyPlanner(side, setup.pitch) for side in sides}
        self._observed_at_s = 0.0
        self._auto_resume = False
        self._free_kick: tuple[float, float, float] | None = None  # x_m, y_m and time_s
        self._is_free_kick_penalty = False

    @property
    def is_shoot_out(self) -> bool:
        """Whether the referee is running a penalty shoot-out."""
        return self.half == SHOOT_OUT_HALF and self.interlock.has_referee_command

    def get_imposed_keeper_id(self, side: LiveSide) -> int | None:
        """Return the robot that VSSReferee will put in goal, if `side` defends in a shoot-out."""
        if self.is_shoot_out and self._restart_command.taker != side.colour:
            return self._planners[side].predict_referee_keeper(self._vision.tags[side.colour])
        return None

    def apply_operator_command(self, command: str) -> None:
        """Apply one of OPERATOR_COMMANDS. Any other `command` halts, which is the safe default."""
        handlers: dict[str, Callable[[], object]] = {
            "go": self.start_play,
            "line_up": self.line_up_robots,
            "change_ends": self.change_ends,
            **{name: partial(self.correct_goal, scorer) for name, scorer in _SCORERS.items()},
        }
        handlers.get(command, self.interlock.halt_play)()

    def get_attack_direction(self, colour: int) -> int:
        """Return the sign of x at the goal that `colour` attacks."""
        return -self.blue_direction if colour else self.blue_direction

    def change_ends(self) -> None:
        """Swap the teams' ends. The ball must re-enter play before it can score."""
        self.blue_direction *= -1
        self.scorekeeper.record_ball_relocation()
        self._configure_restart()

    def describe_defended_goal(self) -> str:
        """Return the end that blue defends, as text."""
        return f"blue defends {'-x' if self.blue_direction > 0 else '+x'}"

    def infer_direction_from_goalkeepers(self) -> None:
        """Change ends if both goalkeepers' positions contradict the current ends."""
        directions = infer_blue_directions(self._vision.get_estimates(), self._pitch)
        if directions == [-self.blue_direction] * 2:
            self.change_ends()

    def _verify_attack_direction(self) -> None:
        has_assumed_ends = self.has_assumed_ends
        self.must_verify_direction = self.has_assumed_ends = False
        directions = infer_blue_directions(self._vision.get_estimates(), self._pitch)
        if directions == [-self.blue_direction] * 2 and not self.interlock.has_real_robots:
            # A simulator's referee has placed the keepers, and VSSReferee never changes ends.
            self._changes_ends = not has_assumed_ends
            self.change_ends()
            logger.info("The referee's placement shows that %s.", self.describe_defended_goal())
        elif -self.blue_direction in directions:
            self.interlock.hold_play("because a keeper contradicts the ends")
            logger.warning(
                "The host assumes that %s, but a goalkeeper is at the other end. "
                "Press x and then g to change ends, or only g to keep them.",
                self.describe_defended_goal(),
            )

    def correct_goal(self, scorer: int | None) -> None:
        """Credit the last goal to colour `scorer`, or annul it if `scorer` is None."""
        revision = self.scorekeeper.correct_goal(scorer)
        if revision and self.learning:
            self.learning.revise_reward(*revision)
        logger.info("The score is blue %d:%d yellow.", *self.scorekeeper.goals)

    def _configure_restart(self) -> None:
        command, ball = self.interlock.referee_command, self._vision.get_estimates()[BALL]
        restart = self.restart
        if command.restart_type:
            self._restart_command = command
            for side in self._sides:
                set_restart(side.coach, command.restart_type, command.taker == side.colour)
            restart.restart_type = command.restart_type
            restart.end = command.quadrant[0] or (1 if ball.x_m >= 0 else -1)
            restart.flank = command.quadrant[1] or (1 if ball.y_m >= 0 else -1)
            is_ours = any(side.colour == command.taker for side in self._sides)
            if command.restart_type == PENALTY and is_ours:
                restart.flank = secrets.choice((-1, 1))  # so that no keeper can learn the side
        restart.taker_direction = self.get_attack_direction(self._restart_command.taker or 0)

    def handle_referee_command(self, command: RefereeCommand) -> bool:
        """Apply a referee command. Return False for a repeat, which ssl-game-controller sends."""
        if callback := self.on_first_command:
            self.on_first_command = None
            callback(command)
        self.elapsed_s = int(command.elapsed_s)
        previous = self.interlock.referee_command if self.interlock.has_referee_command else None
        if previous and command == previous._replace(elapsed_s=command.elapsed_s):
            return False
        is_new_half = bool(self.half and command.half and command.half != self.half)
        old_half, self.half = self.half or 1, command.half or self.half
        # The ends stay as they are for a shoot-out.
        change_count = min(self.half or 1, SHOOT_OUT_HALF - 1) - min(old_half, SHOOT_OUT_HALF - 1)
        self.scorekeeper.handle_referee_command(command, is_new_half)
        assumes_change = self._changes_ends and change_count % 2 == 1
        direction = self.blue_direction * (-1 if assumes_change else 1)
        if (command.blue_direction or direction) != self.blue_direction:
            self.change_ends()
        self.must_verify_direction |= is_new_half
        self.has_assumed_ends |= is_new_half and assumes_change and not command.blue_direction
        self.interlock.handle_referee_command(command)
        self._configure_restart()
        if previous is None or previous[:3] != command[:3]:
            ball = self._vision.get_estimates()[BALL]
            is_kick = command.state == PLAY and command.taker is not None
            self._free_kick = (ball.x_m, ball.y_m, self._observed_at_s) if is_kick else None
            self._is_free_kick_penalty = bool(previous and previous.restart_type == PENALTY)
            if command.state == PLAY:
                self._release_robots()
                for planner in self._planners.values():
                    planner.start_play()
        return True

    def _release_robots(self) -> None:
        for side in self._sides:
            side.release_robots()

    def start_play(self) -> None:
        """Clear the operator's halt, and release held robots and substitutes."""
        self._auto_resume = False
        for side in self._sides:
            side.roster.incoming_ids.clear()
        self.interlock.start_play()
        self._release_robots()

    def line_up_robots(self) -> None:
        """Send the robots to kick-off poses, unless a referee is in control."""
        self._auto_resume = False
        if not self.interlock.has_referee_command:
            self.start_play()
            self.interlock.line_up_robots(self.scorekeeper.taker)
            self._configure_restart()

    def _clear_traces(self) -> None:
        for side in self._sides:
            clear_traces(side.coach.learner, side.memory)

    def observe_frame(self) -> None:
        """Update the score, the learner's clock and any free kick from the latest camera frame."""
        vision, scorekeeper = self._vision, self.scorekeeper
        time_s, track = vision.clock.time_s, vision.tracker.tracks[BALL]
        estimates = vision.get_estimates()
        ball = estimates[BALL]
        # The host's halt does not stop the opponents.
        is_referee_playing = self.interlock.referee_command.state == PLAY
        for planner in self._planners.values() if is_referee_playing else ():
            planner.record_frame(estimates)
        is_undecided = scorekeeper.restart_type == PLAY_ON
        if track.reset_count != self._ball_track_resets:  # assume that a person moved the ball
            self._ball_track_resets = track.reset_count
            if is_referee_playing and is_undecided:
                scorekeeper.record_ball_relocation()
                self._clear_traces()
        is_detected = track.detected_at_s > self._observed_at_s
        scorekeeper.observe_ball(ball, is_detected, time_s, is_referee_playing, self.blue_direction)
        if is_undecided and scorekeeper.restart_type == KICK_OFF and self.state != PLAY:
            self._clear_traces()  # a goal against halted robots must not update the weights
        if self.learning and self.state == PLAY:
            self.learning.record_play_time(time_s - self._observed_at_s, scorekeeper.goals)
        self._observed_at_s = time_s
        if self._free_kick:
            *position_m, awarded_at_s = self._free_kick
            has_moved = math.dist(position_m, (ball.x_m, ball.y_m)) > _BALL_IN_PLAY_M
            if has_moved or time_s - awarded_at_s > _FREE_KICK_TIMEOUT_S:
                self._free_kick = None
        if self._auto_resume and scorekeeper.is_ball_on_pitch:
            self._auto_resume = False
            self.interlock.resume_play()

    def update_state(self, is_ready: bool) -> None:
        """Recompute `state`, which is HALT unless `is_ready`, and pass it to each coach."""
        interlock, scorekeeper = self.interlock, self.scorekeeper
        self.is_ready = is_ready
        if self.must_verify_direction and is_ready and interlock.state == PLAY:
            self._verify_attack_direction()
        has_goal = scorekeeper.restart_type == KICK_OFF
        if has_goal and self._was_referee_playing and interlock.referee_command.state == PLAY:
            # After a goal the referee stops play. Without a referee, the host does.
            if not interlock.has_referee:
                interlock.line_up_robots(scorekeeper.taker)
                self._configure_restart()
                self._auto_resume = True
            elif scorekeeper.is_ball_on_pitch:
                self.finalise_play()
        is_referee_playing = interlock.referee_command.state == PLAY
        state = interlock.state if is_ready else HALT
        if (is_referee_playing and not self._was_referee_playing) or state == PLAY != self.state:
            self.finalise_play()
        self.state, self._was_referee_playing = state, is_referee_playing
        for side in self._sides:
            side.team_view.direction = self.get_attack_direction(side.colour)
            self._update_side_state(side, is_referee_playing)
            side.coach.learning = int(side.is_learning and scorekeeper.restart_type == PLAY_ON)

    def _update_side_state(self, side: LiveSide, is_referee_playing: bool) -> None:
        """Set the state in `side`'s frames, and the constraints of a penalty or shoot-out."""
        planner, roster = self._planners[side], side.roster
        must_wait = self._free_kick and self.interlock.referee_command.taker != side.colour
        side.coach.state, side.keeper_y_m = self.state, None
        if must_wait and self.state == PLAY and self._is_free_kick_penalty:
            # The others hold their poses, while the keeper's follows the taker along its line.
            side.coach.state = PLACE
            side.keeper_y_m = planner.predict_shot_y_m(self._vision.get_estimates())
        elif must_wait and self.state == PLAY:
            side.coach.state = HALT
        if self.is_shoot_out:
            is_taking = self._restart_command.taker == side.colour
            planner.update_shoot_out(self._vision.get_estimates(), is_taking, is_referee_playing)
        else:
            roster.absent_ids, roster.shoot_out_id = set(), None

    def finalise_play(self) -> None:
        """Reward the last play. Its traces are unchanged since it ended."""
        restart_type, taker = self.scorekeeper.finalise_outcome()
        if self.learning and restart_type == KICK_OFF:
            self.learning.checkpoint_learner()
        for side in self._sides:
            reward_restart(side.coach, side.memory, restart_type, taker == side.colour)
            set_game_state(side.coach, side.memory, side.coach.state)
        if self.learning and restart_type != PLAY_ON:
            self.learning.save_team()

    def finish_match(self) -> None:
        """Reward the last play and save the learned team."""
        self.finalise_play()
        if self.learning:
            self.learning.save_team()
