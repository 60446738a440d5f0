"""`fieldside track`: prints the tracker's output for a vision source."""

import json
import logging
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from ....host.config.settings import load_settings
from ....host.geometry import wrap_rad
from ....host.live.event_loop import receive_snapshots
from ....host.live.status import build_tracked_world
from ....host.recording.mcap_io import read_recorded_setup
from ....host.tracking.detections import COLOURS
from ....host.vision.sources import (
    create_detector,
    has_images,
    is_live,
    open_source,
    read_snapshots,
)
from ....host.vision.vision_input import VisionInput
from ....robot.world import BALL
from ...terminal.console import trap_stop_signals
from ...web.publisher import Publisher, open_publisher
from ...web.views.camera_view import CameraView, create_camera_view
from ..options import add_view_options, config_option, interface_option, pitch_option

logger = logging.getLogger(__name__)


def _build_frame_record(vision: VisionInput) -> dict[str, Any]:
    def round_values(**values: float) -> dict[str, float]:
        return {name: round(value, 4) for name, value in values.items()}

    ball = vision.get_estimates()[BALL]
    frame: dict[str, Any] = {"t": round(vision.clock.time_s, 6), "ball": None}
    if ball.known:
        # Towards zero, so that rounding cannot carry a speed over the tracker's limit.
        speeds = {"vx": int(ball.vx_m_s * 1e4) / 1e4, "vy": int(ball.vy_m_s * 1e4) / 1e4}
        frame["ball"] = round_values(x=ball.x_m, y=ball.y_m) | speeds
    for colour, name in enumerate(COLOURS):
        frame[name] = [
            round_values(id=robot_id, x=robot.x_m, y=robot.y_m, heading=wrap_rad(robot.heading_rad))
            for robot_id, robot in sorted(vision.get_known_robots(colour), key=lambda pair: pair[0])
        ]
    return frame


def _format_frame(frame: dict[str, Any]) -> str:
    ball = frame["ball"]
    parts = [
        f"{frame['t']:8.3f} s",
        "ball ({x:+.3f}, {y:+.3f}) at ({vx:+.2f}, {vy:+.2f})".format(**ball)
        if ball
        else "ball unknown",
    ]
    for colour in COLOURS:
        parts += [
            colour + " {id} ({x:+.3f}, {y:+.3f}) {heading:+.2f}".format(**robot)
            for robot in frame[colour]
        ]
    return "  ".join(parts)


def _update_page(publisher: Publisher, camera: CameraView | None, vision: VisionInput) -> None:
    for name, payload in publisher.receive_commands():
        if camera:
            camera.handle_command(name, payload)
    if publisher.try_start_update():
        publisher.publish(
            "state", {"world": build_tracked_world(vision), "status": "TRACKING", "robots": []}
        )


@click.command("track")
@click.argument("source")
@pitch_option
@interface_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object a frame.")
@add_view_options
@config_option
def run_command(
    *,
    source: str,
    pitch: str | None,
    interface: str | None,
    as_json: bool,
    view: bool,
    view_at: str | None,
    config: Path | None,
) -> None:
    """Print the tracker's estimates for SOURCE.

    SOURCE is ssl://, vss:// or fira://HOST:PORT, camera:N, or a log, recording, video or still.
    """
    settings = load_settings(config)
    spec, is_live_source = settings.get_match(interface=interface), is_live(source)
    setup = settings.get_setup(pitch, None if is_live_source else read_recorded_setup(Path(source)))
    vision = VisionInput(setup.pitch, (spec.blue_tags, spec.yellow_tags))
    with open_publisher(view, view_at) as publisher, ExitStack() as stack:
        if is_live_source or publisher:
            opened_source = open_source(
                source, str(spec.interface), vision, setup, settings.get_camera()
            )
            callback = None
            if publisher:
                publisher.publish_hello(setup, COLOURS, (None, None))
                callback = partial(
                    _update_page,
                    publisher,
                    create_camera_view(publisher, opened_source, settings),
                    vision,
                )
            stack.enter_context(closing(opened_source))
            arrivals = receive_snapshots(
                opened_source, stack.enter_context(trap_stop_signals()).is_set, callback
            )
        elif has_images(source):
            detector = create_detector(setup, settings.get_camera())
            from ....host.camera.capture import detect_in_file

            arrivals = detect_in_file(Path(source), detector, logger.warning)
        else:
            arrivals = read_snapshots(Path(source), vision)
        for arrival_s, snapshot in arrivals:
            if vision.track_frame(snapshot, arrival_s) is not None:
                print(
                    (json.dumps if as_json else _format_frame)(_build_frame_record(vision)),
                    flush=is_live_source,
                )
    if vision.malformed_count:
        logger.warning("Skipped %d malformed packets.", vision.malformed_count)
