import json
import math
import os
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from fieldside.host.camera import capture
from fieldside.host.camera.aruco import TagDetector
from fieldside.host.camera.detector import Detector
from fieldside.host.control.controller_group import ControllerGroup
from fieldside.host.control.live_side import LiveSide
from fieldside.host.geometry import Place
from fieldside.host.restarts import Restart
from fieldside.host.specs import CameraSpec, MatchSpec
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.side_config import SideConfig
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.world import PLAY
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.scenario import capture_scene_snapshot
from fieldside.sim.scene import Scene
from fieldside.sim.sensors.image_renderer import CameraMount, CameraRenderer
from fieldside.tools.benchmarks.quality.vision_accuracy import measure_accuracy
from support.boards.emulated_board import wait_until
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import VSSS

SPEC = CameraSpec()
BALL, ROBOT = Place(0.1, 0.1), Place(0.66, -0.5, 1.0)
# A directory of real videos, which are other people's and stay outside the project.
VIDEOS = os.environ.get("FIELDSIDE_VIDEOS")


def render_scene(mount=None, spec=SPEC, **options):
    return CameraRenderer(VSSS, spec, mount or CameraMount()).render_image(
        BALL, {13: ROBOT}, **options
    )


def measure_robot_error_m(detector, image):
    ((tag, x_m, y_m, _),) = detector.detect_objects(image, 0).snapshot.robots[1]
    assert tag == 3
    return math.dist((x_m, y_m), ROBOT[:2])


def test_detection_accuracy_within_10_mm_and_3_degrees():
    assert min(measure_accuracy(VSSS, 5)[:2]) >= 0.99


def test_tag_height_parallax_is_corrected():
    assert measure_robot_error_m(Detector(VSSS, SPEC), render_scene()) < 0.003
    assert (
        measure_robot_error_m(Detector(VSSS, SPEC.replace_fields(tag_height_m=0)), render_scene())
        > 0.02
    )


def test_lens_distortion_is_corrected():
    lens = SPEC.replace_fields(focal_length_px=900, distortion=(-0.3, 0.05))
    image = CameraRenderer(VSSS, lens, CameraMount()).render_image(Place(0.45, 0), {})
    errors_m = [
        math.dist(Detector(VSSS, spec).detect_objects(image, 0).snapshot.balls[0][1:3], (0.45, 0))
        for spec in (lens, SPEC)
    ]
    assert errors_m[0] < 0.003 < 0.01 < errors_m[1]


@pytest.mark.parametrize("corner", range(40, 44))
def test_calibration_handles_occluded_corner_and_camera_movement(corner):
    detector = Detector(VSSS, SPEC)
    assert measure_robot_error_m(detector, render_scene(covered_corner=corner)) < 0.015
    assert measure_robot_error_m(detector, render_scene()) < 0.003
    assert measure_robot_error_m(detector, render_scene(covered_corner=corner)) < 0.003
    shifted_image = cv2.warpAffine(
        render_scene(covered_corner=corner), cv2.getRotationMatrix2D((300, 400), 1, 1), (1280, 720)
    )
    assert measure_robot_error_m(detector, shifted_image) < 0.004
    assert measure_robot_error_m(detector, render_scene(CameraMount(0.2, -0.2, 0.0))) < 0.003


def test_false_positive_balls_report_rejection_reason():
    image, orange = render_scene(), (25, 105, 245)
    cv2.circle(image, (100, 360), 10, orange, -1)
    cv2.circle(image, (500, 200), 25, orange, -1)
    cv2.circle(image, (500, 300), 4, orange, -1)
    cv2.rectangle(image, (500, 400), (529, 414), orange, -1)
    cv2.rectangle(image, (500, 500), (516, 516), orange, -1)
    detector = Detector(VSSS, SPEC)
    for time_s in range(2):
        result = detector.detect_objects(image, time_s)
        reasons = sorted(
            annotation.text for annotation in result.annotations if not annotation.is_found
        )
        assert reasons == ["not round", "not round", "outside the field", "too large", "too small"]
        assert len(result.snapshot.balls) == 1


def test_patch_ids_are_stable_during_motion():
    detector, sides_by_tag = Detector(VSSS, SPEC), []
    for step in range(6):
        image = render_scene()
        for x, y in ((450, 200 + 20 * step), (800, 400 - 40 * step)):
            cv2.rectangle(image, (x, y), (x + 28, y + 14), (230, 130, 60), -1)
        sides_by_tag.append(
            {
                robot.tag: robot.x_m > 0
                for robot in detector.detect_objects(image, step / 30).snapshot.robots[0]
            }
        )
    assert len(sides_by_tag[0]) == 2
    assert sides_by_tag == [sides_by_tag[0]] * 6


def test_patch_ids_cannot_be_configured_as_tags():
    image = render_scene()
    cv2.rectangle(image, (450, 200), (478, 214), (230, 130, 60), -1)
    (robot,) = Detector(VSSS, SPEC).detect_objects(image, 0).snapshot.robots[0]
    with pytest.raises(ValueError, match="blue_tags"):
        MatchSpec(blue_tags=[robot.tag])


def render_without_corner_tags():
    """Return the image, and the field's corners in clockwise order."""
    image = render_scene()
    corners_px = Detector(VSSS, SPEC).detect_objects(image, 0).projection.compute_outline_px()[::8]
    for corner_px in corners_px:
        cv2.circle(image, corner_px.astype(int).tolist(), 25, (0, 0, 0), -1)
    return image, corners_px


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 3, 2, 1], [3, 2, 1, 0]])
def test_stored_corners_are_never_mirrored(order):
    image, corners_px = render_without_corner_tags()
    spec = SPEC.replace_fields(corners_px=corners_px[order].tolist())
    assert measure_robot_error_m(Detector(VSSS, spec), image) < 0.003


def test_ambiguous_mirrored_corners_do_not_calibrate():
    spec = SPEC.replace_fields(corners_px=[(300, 50), (300, 650), (900, 650), (900, 50)])
    result = Detector(VSSS, spec).detect_objects(render_without_corner_tags()[0], 0)
    assert not result.is_calibrated
    assert "corners_px is in mirrored order" in result.calibration_error


def test_mirrored_corner_tags_do_not_calibrate():
    layout = SPEC.replace_fields(
        corner_tags_m=[(-0.75, -0.65), (0.75, -0.65), (0.75, 0.65), (-0.75, 0.65)]
    )
    result = Detector(VSSS, layout).detect_objects(render_scene(), 0)
    assert not result.is_calibrated
    assert "tags are in mirrored order" in result.calibration_error


def test_team_scores_using_only_rendered_images():
    team = resolve_team("champion", VSSS)
    side_config = SideConfig("champion", team, 0, 1, (VSSS.robot,) * 3)
    side, robots = LiveSide(side_config, VSSS), ControllerGroup(side_config, VSSS)
    side.coach.state = PLAY
    home = Place(-0.68, 0, 1.57), Place(-0.05, -0.15, 2.0), Place(-0.4, 0.3)
    scene = Scene(Place(0.35, 0.1), home, (Place(0.1, -0.5), Place(-0.2, 0.5), Place(0.6, 0.45)))
    match = Match(MatchFactory(VSSS, "idle", "idle", 3), 1, scene=scene)
    renderer = CameraRenderer(VSSS, SPEC, CameraMount())
    detector, vision = Detector(VSSS, SPEC), VisionInput(VSSS.pitch, (range(3), None))

    def drive_robots(match_state):
        snapshot, now_ms = capture_scene_snapshot(match), 25 * int(match_state.ticks)
        poses = dict(enumerate(snapshot.home)) | dict(enumerate(snapshot.away, 10))
        result = detector.detect_objects(renderer.render_image(snapshot.ball, poses), now_ms / 1000)
        time_s = vision.track_frame(result.snapshot, now_ms / 1000)
        packet = side.encode_packet(vision.tracker, time_s, Restart(VSSS.pitch), now_ms, 0)
        side.decide_roles(now_ms)
        for drivetrain, command in zip(
            match_state.bodies.drivetrains, robots.run_tick(packet, now_ms), strict=False
        ):
            drivetrain.left_duty_permille, drivetrain.right_duty_permille, drivetrain.kick = command

    while not match.is_over and match.goals == (0, 0):
        match.run_ticks(1, drive_robots)
    assert match.goals == (1, 0)


def test_slow_detector_processes_only_newest_image(monkeypatch):
    image, all_captured, processed_times_s = render_scene(), threading.Event(), []

    def generate_images(*_):
        yield from ((index, image) for index in range(50))
        all_captured.set()

    class SlowDetector(Detector):
        def detect_objects(self, image, time_s):
            all_captured.wait()
            processed_times_s.append(time_s)
            return super().detect_objects(image, time_s)

    monkeypatch.setattr(capture, "open_webcam_images", generate_images)
    source = capture.CameraSource("camera:0", SlowDetector(VSSS, SPEC))
    wait_until(lambda: any(frame.timestamp_s == 49 for frame in source.receive_pending()))
    source.close()
    assert len(processed_times_s) <= 2


def test_uncalibrated_camera_yields_no_frames(tmp_path):
    cv2.imwrite(str(tmp_path / "dark.png"), np.zeros((480, 640, 3), np.uint8))
    source = capture.CameraSource(str(tmp_path / "dark.png"), Detector(VSSS, SPEC))
    wait_until(lambda: source.has_ended)
    assert "corner tags" in str(source)
    assert not list(source.receive_pending())
    source.close()


def test_track_reads_still_and_rejects_invalid_sources(tmp_path):
    cv2.imwrite(str(tmp_path / "Pitch.PNG"), render_scene())
    frame = json.loads(run_fieldside(tmp_path, "track Pitch.PNG --json").stdout)
    assert frame["yellow"] == [
        pytest.approx({"id": 3, "x": 0.66, "y": -0.5, "heading": 1}, abs=0.03)
    ]
    (tmp_path / "bad.jpg").write_text("no")
    assert_rejected(run_fieldside(tmp_path, "track bad.jpg"), "not a video or image")
    assert_rejected(run_fieldside(tmp_path, "track camera:x"), "camera's number")


def test_printed_tags_have_correct_scale(tmp_path, monkeypatch):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from fieldside.tools.commands.hardware import markers

    corners_by_tag = {}

    def read_page(_, figure):
        figure.set_dpi(2 * 25.4)
        (canvas := FigureCanvasAgg(figure)).draw()
        binary_image = cv2.threshold(
            np.array(canvas.buffer_rgba())[..., :3], 128, 255, cv2.THRESH_BINARY
        )[1]
        corners_by_tag.update(TagDetector(120).detect_tags(binary_image))

    monkeypatch.setattr(markers.PdfPages, "savefig", read_page)
    markers.run_command.callback(out=tmp_path / "tags.pdf", pitch=None, config=None)
    assert sorted(corners_by_tag) == [*range(20), *range(40, 44)]
    assert (corners_by_tag[7][1] - corners_by_tag[7][0]) / 2 == pytest.approx([60, 0], abs=0.5)


@pytest.mark.skipif(not VIDEOS, reason="set FIELDSIDE_VIDEOS")
@pytest.mark.parametrize(("name", "ball_px"), [("static", (59, 323)), ("robot_move", (461, 336))])
def test_real_videos_have_no_false_positive_balls(name, ball_px):
    detector, is_detected_by_frame = Detector(VSSS, SPEC), []
    for time_s, image in capture.read_file_images(Path(VIDEOS, f"{name}.mp4")):
        balls = [
            annotation[:2]
            for annotation in detector.detect_objects(image, time_s).annotations
            if annotation.text == "ball"
        ]
        assert all(math.dist(position_px, ball_px) < 8 for position_px in balls)
        is_detected_by_frame.append(bool(balls))
    print(sum(is_detected_by_frame), "of", len(is_detected_by_frame))
    assert np.mean(is_detected_by_frame) >= 0.95
