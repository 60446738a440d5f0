"""The built-in vision's detection rate, accuracy and speed on rendered images."""

import math
import random
import time
from typing import NamedTuple

import numpy as np

from ....host.config.pitches import PITCHES
from ....host.errors import require_extra
from ....host.geometry import Place, wrap_rad
from ....host.specs import CameraSpec, Setup
from ...terminal.tables import print_row

with require_extra("OpenCV", "vision"):
    import cv2

    from ....host.camera.aruco import TAGS_PER_TEAM
    from ....host.camera.detector import Detector
    from ....sim.sensors.image_renderer import CameraMount, CameraRenderer

_TOLERANCE_M, _TOLERANCE_RAD = 0.01, math.radians(3)
_IMAGES_PER_MOUNT = 20


class Accuracy(NamedTuple):
    """The result of `measure_accuracy`."""

    tags: float  # the fractions detected within 10 mm and 3 degrees
    balls: float
    frames_per_s: float


def _sample_poses(setup: Setup, rng: random.Random) -> list[Place]:
    """Return random poses for the ball and then the robots, which may touch but not overlap."""
    size_m, poses = setup.robot.size_m, list[Place]()
    while len(poses) <= 2 * setup.pitch.robots_per_side:
        x_m, y_m = (
            rng.uniform(-1, 1) * (side_m / 2 - size_m)
            for side_m in (setup.pitch.length_m, setup.pitch.width_m)
        )
        gaps_m = (size_m / 2**0.5 + setup.ball.diameter_m / 2, *[size_m * 2**0.5] * len(poses))
        if all(
            math.dist((x_m, y_m), pose[:2]) > gap for pose, gap in zip(poses, gaps_m, strict=False)
        ):
            poses.append(Place(x_m, y_m, rng.uniform(-math.pi, math.pi)))
    return poses


def measure_accuracy(setup: Setup, mount_count: int) -> Accuracy:
    """Run the detector on random scenes from `mount_count` random camera mounts."""
    rng, spec, cpu_time_s = random.Random(0), CameraSpec(), 0.0
    tags, balls, robot_count = [], [], setup.pitch.robots_per_side
    for seed in range(mount_count):
        mount = CameraMount(
            rng.uniform(-0.3, 0.3), rng.uniform(-0.3, 0.3), rng.uniform(-0.04, 0.04)
        )
        renderer, detector = CameraRenderer(setup, spec, mount, seed), Detector(setup, spec)
        for image_index in range(_IMAGES_PER_MOUNT):
            ball, *poses = _sample_poses(setup, rng)
            robots = {
                index // robot_count * TAGS_PER_TEAM + (index + seed) % robot_count: pose
                for index, pose in enumerate(poses)
            }
            image = renderer.render_image(ball, robots)
            started_s = time.thread_time()
            frame = detector.detect_objects(image, image_index).snapshot
            cpu_time_s += time.thread_time() - started_s
            balls.append(
                any(math.dist(detection[1:3], ball[:2]) < _TOLERANCE_M for detection in frame.balls)
            )
            tags += [
                any(
                    detection.tag == tag % TAGS_PER_TEAM
                    and math.dist(detection[1:3], true_pose[:2]) < _TOLERANCE_M
                    and abs(wrap_rad(detection.heading_rad - true_pose.heading_rad))
                    < _TOLERANCE_RAD
                    for detection in frame.robots[tag // TAGS_PER_TEAM]
                )
                for tag, true_pose in robots.items()
            ]
    return Accuracy(float(np.mean(tags)), float(np.mean(balls)), len(balls) / cpu_time_s)


def run_benchmark() -> None:
    """Print the accuracy and frame rate for the two VSSS pitches."""
    cv2.setNumThreads(1)
    print_row("1280 x 720, one core", "tags found", "balls found", "frames a second")
    for name in ("vsss-3v3", "vsss-5v5"):
        tags, balls, rate = measure_accuracy(PITCHES[name], 25)
        print_row(f"  {name}", f"{tags:.1%}", f"{balls:.1%}", f"{rate:.0f}")
