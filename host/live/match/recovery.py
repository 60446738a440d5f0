"""Restores the ends, half and score when the host starts during a match."""

import logging

from ...league.referee_packets import RefereeCommand
from .checkpoint import Checkpoint, CheckpointStore
from .match_state import LiveMatchState

logger = logging.getLogger(__name__)


class MatchRecovery:
    """Connects a match to its checkpoints. Call `update_checkpoint` in each loop iteration."""

    def __init__(self, match_state: LiveMatchState, store: CheckpointStore) -> None:
        self._match_state, self._store = match_state, store
        self._initial = self._create_checkpoint()
        self._restored: Checkpoint | None = None
        self._is_joining = False
        match_state.on_first_command = self._handle_first_command
        # VSSReferee sends nothing until its next command, and the operator may start before then.
        previous = store.previous
        may_resume = match_state.interlock.has_real_robots or match_state.interlock.has_referee
        if previous and not previous.is_finished and may_resume:
            self._restore_checkpoint(previous)
            if previous != self._initial:
                self._log_match_state("Recovered from the last run")

    def _create_checkpoint(self, is_finished: bool = False) -> Checkpoint:
        match_state = self._match_state
        return Checkpoint(
            blue_direction=1 if match_state.blue_direction > 0 else -1,
            half=match_state.half,
            elapsed_s=match_state.elapsed_s,
            goals=(match_state.scorekeeper.goals[0], match_state.scorekeeper.goals[1]),
            is_finished=is_finished,
        )

    def _restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        match_state = self._match_state
        match_state.blue_direction, match_state.half = checkpoint.blue_direction, checkpoint.half
        match_state.elapsed_s = checkpoint.elapsed_s
        match_state.scorekeeper.goals = list(checkpoint.goals)
        self._restored = None if checkpoint is self._initial else checkpoint

    def _log_match_state(self, prefix: str, suffix: str = "") -> None:
        match_state = self._match_state
        half = f"half {match_state.half}, " if match_state.half else ""
        score = "blue {}:{} yellow".format(*match_state.scorekeeper.goals)
        logger.info(
            "%s: %s%s, %s.%s", prefix, half, score, match_state.describe_defended_goal(), suffix
        )

    def _handle_first_command(self, command: RefereeCommand) -> None:
        match_state, previous = self._match_state, self._store.previous
        if match_state.interlock.has_started:
            return  # the operator has confirmed the displayed state
        self._is_joining = command.is_in_progress
        position = command.half, command.elapsed_s
        if self._is_joining and previous and (previous.half, previous.elapsed_s) <= position:
            if not self._restored:
                self._restore_checkpoint(previous)
        elif self._restored:
            self._restore_checkpoint(self._initial)
            self._log_match_state("The referee has started another match")

    def update_checkpoint(self, now_s: float) -> None:
        """Log a joined match once vision is available, and save the checkpoint."""
        match_state = self._match_state
        if self._is_joining and match_state.is_ready:
            self._is_joining = False
            command = match_state.interlock.referee_command
            if not (self._restored or command.blue_direction):
                match_state.infer_direction_from_goalkeepers()
            suffix = " Goals scored while no host ran are missing; b and y add them."
            self._log_match_state("Joined a game in progress", "" if command.score else suffix)
        if match_state.is_ready:
            self._store.save_checkpoint(self._create_checkpoint())

    def close(self) -> None:
        """Mark the checkpoint as finished, so that only a referee's game can resume it."""
        if self._match_state.is_ready:
            self._store.save_checkpoint(self._create_checkpoint(is_finished=True))
