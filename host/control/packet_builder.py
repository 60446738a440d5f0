"""The host's packets: numbered frames, with session frames among them. numba compiles it."""

from ...robot.protocol.command_frames import encode_session
from ...robot.protocol.frame import DIRECT_LINK, MAX_FRAME_BYTES, NO_ROBOT, Header
from ...robot.world import PLAY

PACKET_BYTES = 2 * MAX_FRAME_BYTES
_PLAY_SESSION_PERIOD_MS = 500
_STOPPED_SESSION_PERIOD_MS = 50
_RADIO_STOPPED_SESSION_PERIOD_MS = 100  # on a slow radio, a shorter period would delay halt frames


class Packet:
    """Frames that are sent together."""

    def __init__(self) -> None:
        self.buffer = bytearray(PACKET_BYTES)
        self.length = 0


class Broadcast:
    """The sequence, session and handshake state of one side's stream of frames."""

    def __init__(self) -> None:
        self.team_seed = 0
        self.session = 1  # 1 to 65535, new each time that a host starts
        self.age_ms = 0  # from the camera's shutter to the robots' receivers
        self.poll_id = NO_ROBOT
        self.session_sent_at_ms = -_PLAY_SESSION_PERIOD_MS
        self.is_direct = 1  # 0 on a radio, which may queue frames
        # The handshake that the next packet completes.
        self.echo_robot_id = NO_ROBOT
        self.echo_challenge = 0
        self.echo_received_ms = 0
        self.header = Header()


def begin_packet(
    broadcast: Broadcast, packet: Packet, state: int, decision: int, now_ms: int
) -> None:
    """Start `packet`, with a session frame if due. Fill `broadcast.header` for the next frame."""
    header = broadcast.header
    header.state = state
    header.decision = decision
    header.age_ms = broadcast.age_ms
    packet.length = 0
    stopped_period_ms = (
        _STOPPED_SESSION_PERIOD_MS if broadcast.is_direct else _RADIO_STOPPED_SESSION_PERIOD_MS
    )
    period_ms = _PLAY_SESSION_PERIOD_MS if state == PLAY else stopped_period_ms
    if broadcast.echo_robot_id != NO_ROBOT or now_ms - broadcast.session_sent_at_ms >= period_ms:
        broadcast.session_sent_at_ms = now_ms
        header.poll_id = DIRECT_LINK if broadcast.is_direct else broadcast.echo_robot_id
        header.timestamp_ms = broadcast.echo_received_ms
        packet.length = encode_session(
            packet.buffer,
            0,
            broadcast.session,
            broadcast.echo_challenge,
            header,
            broadcast.team_seed,
        )
        broadcast.echo_robot_id = NO_ROBOT
    header.sequence += 1
    header.poll_id = broadcast.poll_id
    header.timestamp_ms = now_ms


def get_frame_seed(broadcast: Broadcast) -> int:
    """Return the CRC seed of this session's frames."""
    return broadcast.team_seed ^ broadcast.session
