"""Records the doctor's drive in the format of a match, for `identify` and `replay`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..control.controller_group import ALL_ROBOT_BITS, ControllerGroup
from ..live.session_recorder import count_lost_frames
from ..live.status import build_tracked_world
from ..recording.mcap_io import Recorder
from ..specs import Setup
from ..vision.vision_input import VisionInput
from .robot_session import RobotSession, TimedFrame


def attach_drive_recorder(
    session: RobotSession,
    setup: Setup,
    tags: Sequence[int],
    recorder: Recorder,
    submit_write: Callable[[Callable[[], object]], object],
) -> None:
    """Record `session`'s frames and packets. `submit_write` runs its callbacks in order."""
    config = replace(session.side.config, speed_caps_mm_s=())  # no cap applies to raw duty
    controllers = ControllerGroup(config, setup)
    vision = VisionInput(setup.pitch, (None, tags) if config.colour else (tags, None))
    recorder.write_start(setup, [config])

    def write_frame(frame: TimedFrame) -> None:
        if (time_s := vision.track_frame(frame.snapshot, frame.arrival_s)) is not None:
            recorder.write_detections(frame.snapshot, time_s)
            recorder.write_world(build_tracked_world(vision))

    def write_packet(packet: bytes, now_ms: int, lost_frames: dict[int, int]) -> None:
        commands = controllers.run_tick(packet, now_ms)
        recorder.write_commands(
            config.colour, packet, now_ms, ALL_ROBOT_BITS, commands, lost_frames=lost_frames
        )

    def record_packet(packet: bytes, now_ms: int) -> None:
        submit_write(partial(write_packet, packet, now_ms, count_lost_frames(session.side)))

    session.on_frame.append(lambda frame: submit_write(partial(write_frame, frame)))
    session.on_packet.append(record_packet)
