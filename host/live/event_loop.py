"""The real-time loops of `play` and `track`."""

import gc
import logging
import select
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from ..league.referee_packets import READERS
from ..league.udp import Listener
from ..tracking.detections import DetectionFrame
from ..vision.sources import Source
from .fault_monitor import INPUT_TIMEOUT_S, FaultMonitor
from .session import LiveSession
from .status import format_status_line

logger = logging.getLogger(__name__)

_STATUS_PERIOD_S = 0.25
_POLL_PERIOD_S = 0.002
_TRACK_WAIT_S = 0.1
_THREAD_SWITCH_INTERVAL_S = 0.0001


def _wait_for_input(source: Source, referee: Listener | None, timeout_s: float) -> None:
    if source.listeners:
        select.select([*source.listeners, *([referee] if referee else [])], [], [], timeout_s)
    else:
        time.sleep(min(timeout_s, _POLL_PERIOD_S))


def receive_snapshots(
    source: Source, should_stop: Callable[[], bool], callback: Callable[[], object] | None
) -> Iterator[tuple[float, DetectionFrame]]:
    """Yield each arrival time and snapshot.

    A `callback` runs in each iteration, and keeps the loop running after `source` has ended.
    """
    received_at_s, has_warned = time.monotonic(), False
    while not should_stop() and (callback or not source.has_ended):
        if callback:
            callback()
        _wait_for_input(source, None, _TRACK_WAIT_S)
        for snapshot in source.receive_pending():
            received_at_s, has_warned = time.monotonic(), False
            yield received_at_s, snapshot
        is_idle = not source.has_ended and time.monotonic() - received_at_s > INPUT_TIMEOUT_S
        if is_idle and not has_warned:
            has_warned = True
            logger.warning("No vision from %s.", source)


@dataclass
class EventLoop:
    """Passes the operator's, the referee's and the camera's input to a live session."""

    session: LiveSession
    source: Source
    referee: Listener | None
    on_exit: Callable[[], object]  # for a normal exit only
    # Called with the time in each iteration, after any radio frame has been sent.
    callbacks: list[Callable[[float], object]] = field(default_factory=list)

    def run_until(
        self,
        should_stop: Callable[[], bool],
        read_commands: Callable[[float], Iterable[str]],
        print_status: Callable[[str, float], object],
    ) -> None:
        """Run until `should_stop`, the end of the source, or the operator's command "quit"."""
        session, source, referee = self.session, self.source, self.referee
        reader = READERS[referee.address.protocol]() if referee else None
        # Neither garbage collection nor another thread may hold the GIL for long.
        gc.freeze()
        sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_S)
        due_s = printed_at_s = time.monotonic()
        monitor = FaultMonitor(session, str(source), str(referee) if referee else None, due_s)
        frame_count, frame_rate_hz = 0, 0.0
        while not should_stop() and not source.has_ended:
            _wait_for_input(source, referee, max(due_s - time.monotonic(), 0))
            commands = list(read_commands(time.monotonic()))
            for command in takewhile(lambda command: command != "quit", commands):
                session.match_state.apply_operator_command(command)
            if "quit" in commands:
                break
            for data in referee.receive_pending() if referee else ():
                assert reader
                session.handle_referee_packet(reader, data, time.monotonic())
            for snapshot in source.receive_pending():
                session.handle_frame(snapshot, time.monotonic())
            now_s = time.monotonic()
            due_s = session.update_output(now_s)
            for callback in self.callbacks:
                callback(now_s)
            if now_s - printed_at_s >= _STATUS_PERIOD_S:
                recent_rate_hz = (session.frame_count - frame_count) / (now_s - printed_at_s)
                frame_rate_hz = (frame_rate_hz + recent_rate_hz) / 2
                frame_count, printed_at_s = session.frame_count, now_s
                monitor.check_faults(now_s)
                print_status(format_status_line(session, frame_rate_hz, now_s), now_s)
        self.on_exit()
