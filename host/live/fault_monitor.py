"""Logs the start and end of faults that do not halt the match: idle inputs, stopped robots."""

import logging
import re

from ...robot.world import PLAY
from ..control.live_side import LiveSide
from ..tracking.detections import COLOURS
from .robot_health import RobotHealth
from .session import LiveSession
from .status import BENCHED, NOT_IN_KICK, describe_robot_link

logger = logging.getLogger(__name__)

INPUT_TIMEOUT_S = 2.0
_REFEREE_TIMEOUTS_S = (20.0, 60.0)  # in a stoppage and in play, for a referee with no heartbeat


class FaultMonitor:
    """The addresses are for messages. `referee_address` is None if there is no referee."""

    def __init__(
        self, session: LiveSession, vision_address: str, referee_address: str | None, now_s: float
    ) -> None:
        self._session, self._started_s = session, now_s
        self._vision_address, self._referee_address = vision_address, referee_address
        self._active_faults: dict[str, str] = {}  # by subject, without their changing numbers
        self._health: dict[tuple[int, int], RobotHealth] = {}  # by colour and tag

    def _update_fault(self, subject: str, is_active: bool, message: str) -> None:
        if not is_active:
            if self._active_faults.pop(subject, None):
                logger.info("Fault ended: %s.", subject)
        elif self._active_faults.get(subject) != (kind := re.sub(r"\d+", "", message)):
            self._active_faults[subject] = kind
            logger.warning(message)

    def _update_alert(self, subject: str, is_active: bool, message: str) -> None:
        """Log a fault, and also keep its message in the match's `alerts` while it is active."""
        self._update_fault(subject, is_active, message)
        alerts = self._session.match_state.alerts
        if is_active:
            alerts[subject] = message
        else:
            alerts.pop(subject, None)

    def _check_health(self, side: LiveSide, robot_id: int, subject: str) -> None:
        key = side.colour, self._session.vision.tags[side.colour][robot_id]
        low_battery_v = self._session.match_state.spec.low_battery_v
        health = self._health.setdefault(key, RobotHealth(low_battery_v))
        if robot_id in side.statuses:
            health.record_status(side.statuses[robot_id][1], side.broadcast.header.sequence)
        name, is_playing = subject.capitalize(), robot_id not in side.roster.benched_ids
        self._update_alert(
            f"{subject}'s low battery",
            is_playing and health.is_battery_low,
            f"{name} has a low battery: {health.battery_mv / 1000:.1f} V.",
        )
        self._update_alert(
            f"{subject}'s poor link",
            is_playing and health.is_link_poor,
            f"{name} has a poor link: it misses {health.loss_fraction:.0%} of frames.",
        )

    def _check_referee(self, now_s: float) -> None:
        session, interlock = self._session, self._session.match_state.interlock
        idle_s = now_s - (session.referee_received_at_s or now_s)
        timeout_s = _REFEREE_TIMEOUTS_S[interlock.referee_command.state == PLAY]
        prefix = f"Nothing from the referee at {self._referee_address}"
        self._update_fault(
            "referee timeout",
            idle_s > (INPUT_TIMEOUT_S if session.referee_repeats else timeout_s),
            f"{prefix} for {idle_s:.0f} s.",
        )
        self._update_fault(
            "no referee", not interlock.has_referee_command, f"{prefix}; g starts play without it."
        )

    def check_faults(self, now_s: float) -> None:
        """Log each fault that has started or ended since the last call."""
        session = self._session
        if now_s - self._started_s <= INPUT_TIMEOUT_S:
            return
        is_vision_lost = now_s - (session.fresh_at_s or self._started_s) > INPUT_TIMEOUT_S
        self._update_fault(
            "no vision", is_vision_lost, f"No new vision from {self._vision_address}."
        )
        if self._referee_address:
            self._check_referee(now_s)
        self._update_fault(
            "no robot replies",
            not session.output.is_lockstep and not any(side.statuses for side in session.sides),
            "No robot answers, and none moves until it does; check their power, both radio "
            "wires, the baud rate, the team number, and that this version flashed them.",
        )
        for side in session.sides if session.fresh_at_s is not None else ():
            for robot_id in range(len(side.config.robots)):
                subject = f"{COLOURS[side.colour]} robot {robot_id}"
                link = describe_robot_link(session, side, robot_id, now_s)
                is_fault = link not in ("ok", BENCHED, NOT_IN_KICK)
                self._update_fault(subject, is_fault, f"{subject.capitalize()}: {link}.")
                self._check_health(side, robot_id, subject)
