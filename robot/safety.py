"""The rules that stop the motors. They run only while `get_stop_reason` returns RUNNING.

Compiled by numba and the transpiler.
"""

from .protocol.frame import AGE_STEP_MS, EXPIRED_AGE_STEPS, SEQUENCE_MASK, TIMESTAMP_MASK
from .world import HALT

RUNNING = 0
HALTED = 1
# Faults.
NO_SIGNAL = 2
NOT_SEEN = 3
WRONG_MOTION = 4
CRASHED = 5
ROLE_FAULT = 6

# Whether the robot can bound a frame's time in transit. Only then may a frame move it.
UNSYNCHRONISED = 0
SYNC_LOST = 1
SYNCHRONISED = 2
DIRECT = 3  # the link cannot queue

# Ticks are at most 25 ms apart, so the motors are off within 200 ms.
SIGNAL_TIMEOUT_MS = 175
MAX_TRANSIT_MS = 240
# After this long a person may be holding the robot, so the host must admit it again.
_SYNC_TIMEOUT_MS = 3000
_MAX_DRIFT_MS = 8  # between two handshakes
_NO_CHALLENGE = -1
_HOST_TIMEOUT_MS = 1000
# By now the 12-bit sequence number may have advanced by half its range, so order is undefined.
_SEQUENCE_TIMEOUT_MS = 10000
_MAX_INCONSISTENT_MS = 1000
_CLOCK_MASK = 0x3FFFFFFF  # MicroPython's ticks wrap at 2^30 on 32-bit boards


class Safety:
    """The session, link and fault state that determines whether the motors may run."""

    def __init__(self) -> None:
        self.session = 0
        self.sequence = 0
        self.state = HALT
        self.last_frame_ms = 0
        self.silent_ms = _SEQUENCE_TIMEOUT_MS
        self.inconsistent_ms = 0
        self.crashed = False
        self.sync_state = UNSYNCHRONISED
        self.challenge = _NO_CHALLENGE
        self.clock_offset_ms = 0  # a lower bound on this robot's clock minus the host's


def compute_elapsed_ms(since_ms: int, now_ms: int) -> int:
    """Return the time from `since_ms` to `now_ms`, on a clock that wraps at 2^30."""
    return (now_ms - since_ms) & _CLOCK_MASK


def _wrap_timestamp(difference_ms: int) -> int:
    """Return a difference of timestamps as a signed value."""
    difference_ms &= TIMESTAMP_MASK
    return difference_ms - ((difference_ms >> 14) << 15)


def handle_session(
    safety: Safety, session: int, is_direct: bool, sequence: int, now_ms: int
) -> None:
    """Adopt the announced `session`, halted, if the current one has timed out."""
    timeout_ms = _SEQUENCE_TIMEOUT_MS if session == safety.session else _HOST_TIMEOUT_MS
    if safety.silent_ms >= timeout_ms:
        if session != safety.session:
            safety.sync_state = DIRECT if is_direct else UNSYNCHRONISED
        safety.session = session
        safety.challenge = _NO_CHALLENGE
        accept_frame(safety, sequence, HALT, now_ms)


def issue_challenge(safety: Safety, now_ms: int) -> int:
    """Store and return the 16 bits of this robot's clock that the host must echo."""
    safety.challenge = now_ms & 0xFFFF
    return safety.challenge


def synchronise_clock(safety: Safety, challenge: int, received_ms: int, now_ms: int) -> None:
    """Complete a handshake: the host received `challenge` at `received_ms` on its own clock.

    That was after the robot issued it, which bounds the clock offset however late the echo is.
    """
    if challenge != safety.challenge:
        return
    safety.challenge = _NO_CHALLENGE
    change_ms = _wrap_timestamp(challenge - received_ms - safety.clock_offset_ms)
    if safety.sync_state == SYNCHRONISED:
        change_ms = max(change_ms, -_MAX_DRIFT_MS)  # a slow reply only gives a looser bound
    elif safety.sync_state != DIRECT:
        safety.sync_state = SYNCHRONISED
        accept_frame(safety, safety.sequence, HALT, now_ms)
    safety.clock_offset_ms = (safety.clock_offset_ms + change_ms) & TIMESTAMP_MASK


def get_transit_ms(safety: Safety, timestamp_ms: int, now_ms: int) -> int:
    """Return an upper bound on the time since the host sent a frame with `timestamp_ms`."""
    return _wrap_timestamp(now_ms - timestamp_ms - safety.clock_offset_ms)


def is_fresh(safety: Safety, timestamp_ms: int, now_ms: int) -> bool:
    """Return whether a frame provably left the host at most MAX_TRANSIT_MS ago."""
    if safety.sync_state == SYNCHRONISED:
        return get_transit_ms(safety, timestamp_ms, now_ms) <= MAX_TRANSIT_MS
    return safety.sync_state == DIRECT


def correct_clock_drift(safety: Safety, timestamp_ms: int, now_ms: int) -> None:
    """Lower the clock offset if a frame appears to have arrived before it was sent."""
    early_ms = min(get_transit_ms(safety, timestamp_ms, now_ms), 0)
    safety.clock_offset_ms = (safety.clock_offset_ms + early_ms) & TIMESTAMP_MASK


def compute_sequence_delta(safety: Safety, sequence: int, age_ms: int) -> int:
    """Return `sequence` minus the last valid frame's: 0 if duplicate, reordered or too old."""
    delta = (sequence - safety.sequence) & SEQUENCE_MASK
    if delta > SEQUENCE_MASK // 2 or age_ms >= EXPIRED_AGE_STEPS * AGE_STEP_MS:
        return 0
    return delta if safety.silent_ms < _SEQUENCE_TIMEOUT_MS else 0


def accept_frame(safety: Safety, sequence: int, state: int, now_ms: int) -> None:
    """Record a frame as valid: fresh, from our host and in range."""
    safety.sequence = sequence
    safety.state = state
    safety.last_frame_ms = now_ms
    safety.silent_ms = 0
    if state == HALT:
        safety.inconsistent_ms = 0


def apply_halt(safety: Safety) -> None:
    """Set the state to HALT. This applies even to an invalid frame."""
    safety.state = HALT


def record_crash(safety: Safety) -> None:
    """Disable the motors until a reset, after an exception."""
    safety.crashed = True


def record_motion_check(safety: Safety, is_inconsistent: bool, span_ms: int) -> None:
    """Add or subtract `span_ms` of inconsistent motion. At the limit, only a halt clears it."""
    if safety.inconsistent_ms < _MAX_INCONSISTENT_MS:
        change_ms = span_ms if is_inconsistent else -span_ms
        safety.inconsistent_ms = max(safety.inconsistent_ms + change_ms, 0)


def update_timeouts(safety: Safety, now_ms: int) -> None:
    """Update `silent_ms`, and expire the clock synchronisation after _SYNC_TIMEOUT_MS."""
    # The count saturates, so a clock wraparound cannot make an old frame fresh.
    if safety.silent_ms < _SEQUENCE_TIMEOUT_MS:
        safety.silent_ms = compute_elapsed_ms(safety.last_frame_ms, now_ms)
    if safety.sync_state == SYNCHRONISED and safety.silent_ms >= _SYNC_TIMEOUT_MS:
        safety.sync_state = SYNC_LOST
        safety.challenge = _NO_CHALLENGE


def get_stop_reason(safety: Safety, is_seen: int, role_fault_code: int) -> int:
    """Return the highest-priority reason to stop, or RUNNING. Call `update_timeouts` first."""
    if safety.crashed:
        return CRASHED
    if safety.silent_ms >= SIGNAL_TIMEOUT_MS:
        return NO_SIGNAL
    if safety.state == HALT:
        return HALTED
    if role_fault_code:
        return ROLE_FAULT
    if safety.inconsistent_ms >= _MAX_INCONSISTENT_MS:
        return WRONG_MOTION
    return RUNNING if is_seen else NOT_SEEN
