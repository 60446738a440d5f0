"""One served match: frames out, commands in, in real time or in lockstep."""

import random
import select
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...host.league.messages import MalformedPacketError
from ...host.league.udp import Listener, Sender
from ...host.league.vision_packets import encode_ssl
from ...host.radio.serial_port import SerialPort
from ...host.specs import Setup
from ...robot.world import PLAY
from ..hardware_in_loop.runner import HardwareLoop
from ..match.loop import MatchState
from ..match.match import Match, Phase, run_match
from ..physics.dynamics import TICK_S
from ..sensors.camera_model import build_detection_frame
from .fira_commands import FiraCommandReceiver
from .fira_vision import encode_environment
from .tcp_radio import TcpRadio
from .vss_referee import RefereeStateMachine

_REPEAT_S = 0.25
_NEWEST_BYTES = 400  # older bytes of a radio backlog are dropped


@dataclass
class Server:
    match: Match
    setup: Setup
    referee: RefereeStateMachine
    teams: FiraCommandReceiver
    cameras: Sequence[Sender]
    commands: Sequence[Listener]
    placements: Sequence[Listener]
    radio: SerialPort | TcpRadio | None
    radio_robots: Sequence[HardwareLoop]
    lockstep: bool
    malformed_count: int = 0
    _published_capture_s: float = -1.0
    _epoch_s: float = 0.0  # the Unix time of tick 0, plus the accumulated lag
    _rng: random.Random = field(default_factory=lambda: random.Random(0))

    def _is_halted(self) -> bool:
        return self.match.phase == Phase.HALTED

    def _publish_frame(self) -> None:
        state = self.match.state
        detections = state.sides[0].link.detection_buffer
        is_new = detections.time_s > self._published_capture_s
        self._published_capture_s = detections.time_s
        for camera in self.cameras:
            if camera.address.protocol == "fira":
                camera.send(encode_environment(state, self.setup.pitch))
            elif is_new:
                has_clock = camera.address.protocol != "vss"
                timestamp_s = self._epoch_s + float(detections.time_s) if has_clock else None
                snapshot = build_detection_frame(detections)._replace(timestamp_s=timestamp_s)
                camera.send(encode_ssl(snapshot, int(state.ticks)))

    def _receive_commands(self, until_s: float, stop_on_response: bool) -> bool:
        """Handle packets until `until_s`. Return whether every league team has responded."""
        listeners = [*self.commands, *self.placements]
        while True:
            wait_s = max(until_s - time.monotonic(), 0)
            for listener in select.select(listeners, [], [], wait_s)[0] if listeners else ():
                for data in listener.receive_pending():
                    try:
                        if listener in self.commands:
                            self.teams.handle_packet(data, self.match)
                        else:
                            self.referee.handle_placement(data)
                    except MalformedPacketError:
                        self.malformed_count += 1
            if not listeners:
                time.sleep(wait_s)
            has_responded = self.teams.responded_colours == self.teams.colours
            if wait_s == 0 or (has_responded and stop_on_response):
                return has_responded

    def _wait_for_teams(self, on_waiting: Callable[[], object]) -> None:
        """Wait for every team's response. In a stoppage some send none, so time out in a tick."""
        if self.referee.command.state != PLAY or self._is_halted():
            self._receive_commands(time.monotonic() + TICK_S, stop_on_response=True)
            return
        while not self._receive_commands(time.monotonic() + _REPEAT_S, stop_on_response=True):
            on_waiting()
            if self._is_halted():
                return
            if self.match.state.ticks:
                self.referee.resend_command()
            self._publish_frame()

    def _replace_motor_commands(self, state: MatchState) -> None:
        self.teams.replace_motor_commands(state)
        if self.radio:
            self._step_radio_robots(state, self.radio)
        if self._is_halted():  # even if a team ignores the referee
            for drivetrain in state.bodies.drivetrains:
                drivetrain.left_duty_permille = drivetrain.right_duty_permille = drivetrain.kick = 0

    def _step_radio_robots(self, state: MatchState, radio: SerialPort | TcpRadio) -> None:
        data = radio.read(time.monotonic())[-_NEWEST_BYTES:]
        for hardware in self.radio_robots:
            packets = {
                robot_id: data
                for robot_id in hardware.ids
                if self._rng.random() >= self.setup.link.loss
            }
            if replies := hardware.step_robots(state, packets):
                radio.write(replies)

    def serve_match(self, on_tick: Callable[[], object], on_waiting: Callable[[], object]) -> None:
        """Serve the match to full time. `on_waiting` runs while a team's response is overdue."""
        due_s, self._epoch_s = time.monotonic(), time.time()

        def wait_for_tick() -> None:
            nonlocal due_s
            self.teams.responded_colours.clear()
            self._publish_frame()
            if self.lockstep:
                self._wait_for_teams(on_waiting)
            else:
                lag_s = max(time.monotonic() - due_s - TICK_S, 0)
                due_s += TICK_S + lag_s
                self._epoch_s += lag_s
                self._receive_commands(due_s, stop_on_response=False)

        def finish_tick(match: Match) -> None:
            self.referee.update()
            on_tick()
            if not match.is_over:
                wait_for_tick()

        wait_for_tick()
        run_match(self.match, finish_tick, on_control=self._replace_motor_commands)
