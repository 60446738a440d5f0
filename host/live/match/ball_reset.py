"""Returns the ball to the centre spot in a league's simulator, when there is no referee."""

import math
from collections.abc import Callable

from ....robot.world import BALL, HALT, PLACE
from ...league.messages import FiraPacket
from ...league.udp import Address, parse_address
from ...radio.fira_output import WHEELS_DEFAULTS
from ...specs import PitchSpec
from ..session import LiveSession

_IN_GOAL_DELAY_S = 5.0  # longer than `serve` takes to place the ball itself
_ON_PITCH_DELAY_S = 1.0  # play resumes 2 s after the ball has left the goal
_CENTRE_RADIUS_M = 0.1


def parse_teleport_address(radio_url: str) -> Address:
    """Return where the simulator at `radio_url` receives teleports. TraveSim has a fixed port."""
    default_address = WHEELS_DEFAULTS["fira"]
    address = parse_address(radio_url, WHEELS_DEFAULTS | {"travesim": default_address})
    if address.protocol == "fira":
        return address
    return address._replace(port=parse_address("fira://", WHEELS_DEFAULTS).port)


class BallReset:
    """An event loop callback that teleports a ball that is in a goal, or misplaced at a line-up."""

    def __init__(
        self, session: LiveSession, pitch: PitchSpec, send_datagram: Callable[[bytes], object]
    ) -> None:
        self._session, self._send_datagram = session, send_datagram
        self._goal_line_x_m = pitch.length_m / 2
        self._misplaced_since_s: float | None = None

    def __call__(self, now_s: float) -> None:
        vision, state = self._session.vision, self._session.match_state.state
        estimates, time_s = vision.get_estimates(), vision.clock.time_s
        is_in_goal = abs(estimates[BALL].x_m) >= self._goal_line_x_m
        is_centre_free = not any(
            body.known and math.hypot(body.x_m, body.y_m) < _CENTRE_RADIUS_M for body in estimates
        )
        delay_s = _IN_GOAL_DELAY_S if is_in_goal else _ON_PITCH_DELAY_S
        if state == HALT or not (is_in_goal or state == PLACE):
            self._misplaced_since_s = None
        elif self._misplaced_since_s is None:
            self._misplaced_since_s = time_s
        elif time_s - self._misplaced_since_s > delay_s and is_centre_free:
            self._misplaced_since_s = None
            self._send_datagram(FiraPacket(replace={"ball": {}}).SerializeToString())
