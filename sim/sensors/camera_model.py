"""The simulated camera's noise, delay and missed detections. Numba compiles the per-tick code."""

from ...host.geometry import Pose, wrap_rad
from ...host.prng import Prng, sample_normal, sample_uniform
from ...host.specs import LinkSpec
from ...host.tracking.detections import Detection, DetectionFrame
from ...host.tracking.tracker import DetectionBuffer, add_detection
from ...robot.controller import TICK_MS
from ...robot.world import MAX_ROBOTS, SLOTS
from ..physics.dynamics import Bodies

_HISTORY_TICKS = 8  # covers the camera's half of the maximum latency


class PoseHistory:
    """A ring buffer of every object's recent poses, from which delayed frames are sampled."""

    def __init__(self) -> None:
        self.poses = [Pose() for _ in range(_HISTORY_TICKS * SLOTS)]


class CameraModel:
    """One side's camera: its parameters and its latest frame."""

    def __init__(self, spec: LinkSpec, delay_ms: int) -> None:
        self.camera_delay_ms = delay_ms
        self.frame_period_ms = 1000 / spec.frame_rate_hz
        self.next_frame_ms = 0.0
        self.position_noise_m = spec.position_noise_m
        self.heading_noise_rad = spec.heading_noise_rad
        self.missed_detections = spec.missed_detections
        self.detection_buffer = DetectionBuffer()
        self.camera_prng = Prng()


def record_poses(history: PoseHistory, bodies: Bodies, tick: int) -> None:
    """Store every body's pose in `history` at `tick`."""
    for slot in range(SLOTS):
        body = bodies.slots[slot]
        pose = history.poses[tick % _HISTORY_TICKS * SLOTS + slot]
        pose.x_m = body.x_m
        pose.y_m = body.y_m
        pose.heading_rad = body.heading_rad


def try_start_frame(camera: CameraModel, now_ms: int) -> bool:
    """Return whether a frame is due at `now_ms`, and if so schedule the next."""
    if now_ms < camera.next_frame_ms:
        return False
    camera.next_frame_ms += camera.frame_period_ms
    return True


def capture_frame(camera: CameraModel, history: PoseHistory, bodies: Bodies, tick: int) -> None:
    """Fill the camera's buffer with the noisy detections that reach the host at `tick`."""
    capture_ms = max(tick * TICK_MS - camera.camera_delay_ms, 0)
    camera.detection_buffer.time_s = capture_ms / 1000
    camera.detection_buffer.count = 0
    previous_tick = capture_ms // TICK_MS
    fraction = capture_ms / TICK_MS - previous_tick
    prng = camera.camera_prng
    for slot in range(SLOTS):
        if bodies.slots[slot].present and sample_uniform(prng) >= camera.missed_detections:
            previous_pose = history.poses[previous_tick % _HISTORY_TICKS * SLOTS + slot]
            next_pose = history.poses[(previous_tick + 1) % _HISTORY_TICKS * SLOTS + slot]
            x_m = previous_pose.x_m + fraction * (next_pose.x_m - previous_pose.x_m)
            y_m = previous_pose.y_m + fraction * (next_pose.y_m - previous_pose.y_m)
            heading_rad = previous_pose.heading_rad + fraction * (
                next_pose.heading_rad - previous_pose.heading_rad
            )
            x_m += camera.position_noise_m * sample_normal(prng)
            y_m += camera.position_noise_m * sample_normal(prng)
            heading_rad += camera.heading_noise_rad * sample_normal(prng)
            add_detection(camera.detection_buffer, slot, x_m, y_m, heading_rad)


def build_detection_frame(buffer: DetectionBuffer) -> DetectionFrame:
    """Convert `buffer` to a vision source's frame. Home is blue, and a robot's tag is its id."""
    groups: list[list[Detection]] = [[], [], []]  # blue, yellow and balls
    for detection in buffer.detections[: buffer.count]:
        group_index, tag = divmod(int(detection.slot), MAX_ROBOTS)
        pose = float(detection.x_m), float(detection.y_m), wrap_rad(detection.heading_rad)
        groups[group_index].append(Detection(tag, *pose))
    return DetectionFrame(groups[2], groups[:2], timestamp_s=1 + float(buffer.time_s))
