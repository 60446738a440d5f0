"""Decodes and encodes the packets of VSSReferee and the SSL game controller."""

from collections.abc import Sequence
from typing import NamedTuple

from ...robot.world import (
    FREE_BALL,
    FREE_KICK,
    GOAL_KICK,
    HALT,
    KICK_OFF,
    PENALTY,
    PLACE,
    PLAY,
    PLAY_ON,
)
from .messages import MalformedPacketError, SslReferee, VssCommand, VssPlacement, parse_message

_FREE_KICK, _STOP, _GAME_ON, _HALT = 0, 5, 6, 7
_VSS_RESTART_TYPES = {_FREE_KICK: FREE_KICK, 1: PENALTY, 2: GOAL_KICK, 3: FREE_BALL, 4: KICK_OFF}
_NO_COLOUR = 2
_QUADRANTS = ((0, 0), (1, 1), (-1, 1), (-1, -1), (1, -1))
SHOOT_OUT_HALF = 5  # after two halves and two of overtime
_SSL_RESTART_TYPES = {"PREPARE_KICKOFF": KICK_OFF, "PREPARE_PENALTY": PENALTY}
SSL_TIMEOUT_S = 2.0
_SSL_HALVES = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5)  # by stage; a break precedes its half
_MAX_HALF_S = 86_400


class RefereeCommand(NamedTuple):
    """A referee's command, in the same form for both protocols."""

    state: int
    restart_type: int = PLAY_ON  # the restart to line up for
    taker: int | None = None  # with PLAY, the other colour must wait until the ball has moved
    quadrant: tuple[int, int] = (0, 0)  # signs of x and y, where given
    half: int = 0
    score: tuple[int, int] | None = None
    blue_direction: int | None = None
    elapsed_s: float = 0.0  # in this half; _MAX_HALF_S if it is positive but unknown

    @property
    def is_in_progress(self) -> bool:
        """Whether the match has already kicked off."""
        return self.state == PLAY or self.half > 1 or self.elapsed_s >= 1


class VssReader:
    """Decodes VSSReferee's packets."""

    def decode_command(self, data: bytes, now_s: float) -> RefereeCommand | None:
        """Return the command in `data`, or raise MalformedPacketError."""
        command = parse_message(VssCommand, data)
        foul, colour, half = command.foul, command.teamcolor, command.gameHalf
        is_in_range = 0 <= colour <= _NO_COLOUR and 0 <= command.foulQuadrant < len(_QUADRANTS)
        if not (is_in_range and _FREE_KICK <= foul <= _HALT and 0 <= half <= SHOOT_OUT_HALF):
            raise MalformedPacketError
        elapsed_s = command.timestamp if 0 < command.timestamp < _MAX_HALF_S else 0.0
        # An empty datagram also decodes as FREE_KICK, but with no half. It must not move robots.
        if foul not in _VSS_RESTART_TYPES or (foul == _FREE_KICK and not half):
            return RefereeCommand(
                PLAY if foul == _GAME_ON else HALT, half=half, elapsed_s=elapsed_s
            )
        taker, quadrant = None if colour == _NO_COLOUR else colour, _QUADRANTS[command.foulQuadrant]
        return RefereeCommand(
            PLACE, _VSS_RESTART_TYPES[foul], taker, quadrant, half, elapsed_s=elapsed_s
        )


class SslReader:
    """Decodes one game controller's packets, and stores the restart that NORMAL_START releases."""

    def __init__(self) -> None:
        self._source = b""
        self._received_at_s = -SSL_TIMEOUT_S
        self._taker: int | None = None

    def decode_command(self, data: bytes, now_s: float) -> RefereeCommand | None:
        """Return the command in `data`, or None if another controller is active.

        Raise MalformedPacketError if `data` is invalid.
        """
        packet = parse_message(SslReferee, data)
        if not packet.IsInitialized():
            raise MalformedPacketError
        if packet.source_identifier != self._source and now_s - self._received_at_s < SSL_TIMEOUT_S:
            return None
        self._source, self._received_at_s = packet.source_identifier, now_s
        name = SslReferee.Command.Name(packet.command)
        kind, _, colour = name.rpartition("_")
        if name != "NORMAL_START":
            self._taker = {"BLUE": 0, "YELLOW": 1}.get(colour)
        state = PLAY if colour == "START" or kind.endswith("FREE") else HALT
        direction = -1 if packet.blue_team_on_positive_half else 1
        return RefereeCommand(
            PLACE if kind in _SSL_RESTART_TYPES else state,
            _SSL_RESTART_TYPES.get(kind, PLAY_ON),
            self._taker,
            half=_SSL_HALVES[packet.stage],
            elapsed_s=_MAX_HALF_S if packet.stage else 0.0,  # only the time left is sent
            score=(packet.blue.score, packet.yellow.score),
            blue_direction=direction if packet.HasField("blue_team_on_positive_half") else None,
        )


READERS: dict[str, type[VssReader | SslReader]] = {"vss": VssReader, "ssl": SslReader}


def encode_vss(referee_command: RefereeCommand, half_time_s: float, is_over: bool = False) -> bytes:
    """Return a VSSReferee packet. `half_time_s` is the time elapsed in the half."""
    fouls = {restart_type: foul for foul, restart_type in _VSS_RESTART_TYPES.items()}
    state_fouls = {PLAY: _GAME_ON, HALT: _HALT if is_over else _STOP}
    command = VssCommand(
        foul=state_fouls.get(referee_command.state) or fouls[referee_command.restart_type],
        teamcolor=_NO_COLOUR if referee_command.taker is None else referee_command.taker,
        foulQuadrant=_QUADRANTS.index(referee_command.quadrant),
        timestamp=half_time_s,
        gameHalf=referee_command.half,
    )
    return bytes(command.SerializeToString())


def encode_placement(colour: int, placements: Sequence[tuple[int, float, float, float]]) -> bytes:
    """Return a VSS placement packet. Each placement is (robot id, x_m, y_m, heading in degrees)."""
    names = ("robot_id", "x", "y", "orientation")
    robots = [dict(zip(names, placement, strict=True)) for placement in placements]
    return bytes(VssPlacement(world={"teamColor": colour, "robots": robots}).SerializeToString())
