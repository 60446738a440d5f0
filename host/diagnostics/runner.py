"""The doctor's sequence: settings, radio, vision, each robot, and then the calibration drive."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from ..background_worker import BackgroundWorker
from ..config.settings_writer import save_settings
from ..errors import FieldsideError, replace_unprintable
from ..radio.duty_output import DutyOutput
from ..radio.failsafe import save_failsafe_record
from ..radio.output import Output
from ..radio.radio_link import RadioLink
from ..recording.mcap_io import Recorder
from ..vision.sources import Source, is_live, open_source
from ..vision.vision_input import VisionInput
from .calibration_drive import CalibrationDrive, CalibrationError, CalibrationResult
from .checks import (
    CheckResult,
    build_settings,
    check_calibration,
    check_radio_capacity,
    check_robot,
    check_vision,
    compute_frame_rate_hz,
)
from .connection import ConnectionOptions, RobotConnection
from .drive_recorder import attach_drive_recorder
from .robot_session import RobotSession
from .silence_check import check_stop_after_silence

_OBSERVATION_S = 3.0


@dataclass(frozen=True, kw_only=True)
class DoctorOptions(ConnectionOptions):
    """The options of `fieldside doctor`, under their command-line names."""

    vision: str | None
    drive: bool
    robot_ids: tuple[int, ...]
    record: Path | None = None


class Report(logging.Handler):
    """Prints and counts results. As a log handler, it reports vision warnings as failures."""

    def __init__(self, print_line: Callable[[str], object]) -> None:
        super().__init__()
        self.addFilter(logging.Filter("fieldside.host.vision"))  # `check_robot` covers the radio's
        self.print_line = print_line
        self.failure_count = 0

    def add_results(self, *results: CheckResult) -> bool:
        """Print `results`, and return whether all passed."""
        for passed, text in results:
            self.failure_count += not passed
            self.print_line(f"{'ok ' if passed else 'FIX'} {replace_unprintable(text)}")
        return all(result.passed for result in results)

    def add_failure(self, text: str) -> None:
        """Print and count a failed check."""
        self.add_results(CheckResult(False, text))

    def emit(self, record: logging.LogRecord) -> None:
        """Report `record` as a failed check."""
        self.add_failure(record.getMessage())


class DiagnosticRunner:
    """Runs the checks that `options` allow, and adds each result to `report`."""

    def __init__(self, options: DoctorOptions, report: Report) -> None:
        if options.drive and not (options.vision and options.radio):
            raise FieldsideError("--drive needs both --vision and --radio")
        if options.record and not options.drive:
            raise FieldsideError("--record needs --drive")
        self._options, self._report = options, report
        self._connection = connection = RobotConnection(options)
        self._settings, self._match_spec = connection.settings, connection.match_spec
        self._side, self._setup, self._tags = connection.side, connection.setup, connection.tags
        connection.check_robot_id(max(options.robot_ids, default=0))

    def _check_settings(self) -> None:
        pitch, team_number = self._setup.pitch, self._settings.get_radio().team_number
        flashed = f"team number {team_number}"
        if team_number is None:
            flashed = "no robot has been flashed from here"
        if self._connection.is_simulated or self._options.protocol is not None:
            flashed = "the controllers run on this computer"
        text = f"settings: {pitch.robots_per_side} a side on {pitch.name}; {flashed}"
        self._report.add_results(CheckResult(True, text))

    def _open_radio(self, stack: ExitStack, url: str) -> Output | None:
        try:
            radio = self._connection.open_output(stack)
        except FieldsideError as error:
            self._report.add_failure(f"radio: {error}")
            return None
        self._report.add_results(CheckResult(True, f"radio: {url} is open"))
        return radio

    def _open_vision(self, stack: ExitStack, name: str) -> Source | None:
        vision = VisionInput(self._setup.pitch, (None, None))
        interface = str(self._match_spec.interface)
        try:
            source = open_source(name, interface, vision, self._setup, self._settings.get_camera())
        except FieldsideError as error:
            self._report.add_failure(f"vision: {error}")
            return None
        return stack.enter_context(closing(source))

    def _record_session(self, stack: ExitStack, session: RobotSession, path: Path) -> None:
        recorder = stack.enter_context(closing(Recorder(path, self._report.add_failure)))
        writer = stack.enter_context(BackgroundWorker("recording"))
        attach_drive_recorder(session, self._setup, self._tags, recorder, writer.submit)

    def _check_capacity(self, radio: Output | None, rate_hz: float) -> None:
        packet_bytes = self._side.max_play_packet_bytes
        if isinstance(radio, DutyOutput):
            packet_bytes = radio.link.packet_bytes
        try:
            result = check_radio_capacity(self._settings.get_radio(), packet_bytes, rate_hz)
        except FieldsideError as error:
            result = CheckResult(False, f"radio: {error}")
        self._report.add_results(result)

    def _check_robots(self, radio: Output) -> Sequence[int]:
        """Return the ids that may be driven. Only flashed robots reply, so only they can fail."""
        robot_ids = self._options.robot_ids or range(len(self._tags))
        if not isinstance(radio, RadioLink):
            if not self._options.drive:
                self._report.print_line("    these robots send no replies; --drive checks them")
            return robot_ids
        return [
            robot_id
            for robot_id in robot_ids
            if self._report.add_results(check_robot(radio, self._side, robot_id))
        ]

    def _calibrate_robots(
        self, session: RobotSession, robot_ids: Sequence[int], rate_hz: float
    ) -> None:
        report, path = self._report, self._settings.path
        session.hold_command(_OBSERVATION_S / 2)  # no frames were sent during the confirmation
        calibrations: dict[int, CalibrationResult] = {}
        for robot_id in robot_ids:
            report.print_line(f"    driving robot {robot_id}")
            tag = self._side.colour, self._tags[robot_id]
            try:
                result = CalibrationDrive(session, self._setup, robot_id, tag).calibrate_robot()
            except CalibrationError as error:
                report.add_failure(f"robot {robot_id}: {error}")
                continue
            if report.add_results(check_calibration(result, self._setup, robot_id)):
                calibrations[robot_id] = result
            if (protocol := self._options.protocol) is not None:
                # An interrupted test must not leave an earlier firmware's pass in force.
                save_failsafe_record(self._settings, robot_id, protocol, False)
                silence_result = check_stop_after_silence(session, robot_id, tag, result)
                report.add_results(silence_result)
                save_failsafe_record(self._settings, robot_id, protocol, silence_result.passed)
        if self._connection.is_simulated:
            report.print_line(f"These are a simulator's robots, so {path} is unchanged.")
        elif calibrations:
            save_settings(path, build_settings(calibrations, rate_hz))
            reminder = f" Flash {list(calibrations)} again, to run at full speed."
            report.print_line(
                f"Saved in {path}.{reminder if self._options.protocol is None else ''}"
            )

    def run_checks(self, confirm_drive: Callable[[Sequence[int]], bool]) -> None:
        """Run every check. Robots move only if `confirm_drive` returns True for their ids."""
        options, report, side = self._options, self._report, self._side
        self._check_settings()
        with ExitStack() as stack:
            logging.getLogger("fieldside").addHandler(report)
            stack.callback(logging.getLogger("fieldside").removeHandler, report)
            radio = self._open_radio(stack, options.radio) if options.radio else None
            source = self._open_vision(stack, options.vision) if options.vision else None
            session = RobotSession(source, radio, side)
            if options.record and source and radio:
                self._record_session(stack, session, options.record)
            stack.callback(session.send_final_halts)
            frames = session.hold_command(_OBSERVATION_S) if source or radio else []
            rate_hz = compute_frame_rate_hz(frames) or self._setup.link.frame_rate_hz
            if frames:
                report.add_results(*check_vision(frames, side.colour, self._tags))
            elif source:
                report.add_failure(f"vision: nothing from {source}")
            if not self._connection.is_simulated:
                self._check_capacity(radio, rate_hz)
            ready_ids = self._check_robots(radio) if radio else []
            flags = {"--vision SOURCE": options.vision, "--radio URL": options.radio}
            for flag, value in flags.items():
                if not value:
                    report.print_line(f"    give {flag} to check that too")
            can_drive = ready_ids and frames and is_live(str(options.vision))
            if options.drive and can_drive and confirm_drive(ready_ids):
                self._calibrate_robots(session, ready_ids, rate_hz)
