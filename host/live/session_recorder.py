"""Records a live session on a background thread."""

from collections.abc import Callable
from functools import partial

from ..background_worker import BackgroundWorker
from ..control.controller_group import ALL_ROBOT_BITS, ControllerGroup
from ..control.live_side import LiveSide
from ..firmware.bundle import compute_speed_cap_mm_s
from ..recording.mcap_io import Recorder
from ..specs import Setup
from ..tracking.detections import DetectionFrame
from .session import LiveSession
from .status import build_session_world


def count_lost_frames(side: LiveSide) -> dict[int, int]:
    """Return the count of lost frames in each robot's latest status frame, by id."""
    return {robot_id: status.lost_frames for robot_id, (_, status) in side.statuses.items()}


def _compute_reported_caps_mm_s(side: LiveSide) -> dict[int, int]:
    """Return the cap of each robot that reports one, as a substitute may despite `full_speed`."""
    configured_mm_s = dict(enumerate(side.config.speed_caps_mm_s))
    return {
        robot_id: compute_speed_cap_mm_s(spec, configured_mm_s.get(robot_id))
        for robot_id, spec in enumerate(side.config.robots)
        if robot_id in side.statuses and side.statuses[robot_id][1].speed_capped
    }


def attach_recorder(
    session: LiveSession, setup: Setup, recorder: Recorder, writer: BackgroundWorker
) -> None:
    """Record `session`. Robots do not report motor commands, so their controllers also run here."""
    recorder.write_start(setup, [side.config for side in session.sides])
    controller_groups = {side: ControllerGroup(side.config, setup) for side in session.sides}

    def write_commands(
        side: LiveSide,
        packet: bytes,
        now_ms: int,
        uncapped_bits: int,
        caps_mm_s: dict[int, int],
        lost_frames: dict[int, int],
    ) -> None:
        controller_groups[side].apply_reported_caps(uncapped_bits, caps_mm_s)
        commands = controller_groups[side].run_tick(packet, now_ms)
        recorder.write_commands(
            side.colour,
            packet,
            now_ms,
            ALL_ROBOT_BITS,
            commands,
            uncapped_bits,
            lost_frames,
            caps_mm_s,
        )

    def submit_write(callback: Callable[[], object]) -> None:
        if writer.is_full:
            recorder.abort("the write queue is full")
        if not recorder.failure:
            writer.submit(callback)

    def record_frame(snapshot: DetectionFrame, time_s: float) -> None:
        submit_write(partial(recorder.write_detections, snapshot, time_s))
        submit_write(partial(recorder.write_world, build_session_world(session)))

    def record_packet(side: LiveSide, packet: bytes, now_ms: int) -> None:
        # `serve`'s robots have no speed cap. Only their status frames report that.
        statuses = side.statuses.values()
        uncapped_bits = sum((not status.speed_capped) << status.robot_id for _, status in statuses)
        caps_mm_s, lost_frames = _compute_reported_caps_mm_s(side), count_lost_frames(side)
        submit_write(
            partial(write_commands, side, packet, now_ms, uncapped_bits, caps_mm_s, lost_frames)
        )

    session.on_frame.append(record_frame)
    session.on_packet.append(record_packet)
