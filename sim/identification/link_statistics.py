"""Estimates the camera's noise, rate and missed detections, and the radio's loss."""

import math
from collections.abc import Sequence

import numpy as np

from ...host.specs import Setup
from .clips import Clip
from .commands import FloatArray
from .fitting import Estimate, WindowFit
from .trajectories import SIGMA_PER_MAD, Trajectories, compute_third_differences

_MIN_SAMPLES = 50
_NOISE_CUTOFF = 4  # in standard deviations
_SAMPLES_PER_INDEPENDENT = 3  # adjacent third differences share detections


def _estimate_fraction(event_count: int, total_count: int) -> Estimate:
    return Estimate(event_count / total_count, math.sqrt(event_count + 1) / total_count)


def _estimate_noise(times_s: FloatArray, recorded: FloatArray, predicted: FloatArray) -> Estimate:
    """Use the third differences of the recorded poses, where the replay says that they are smooth.

    The model's errors vary slowly, so they hardly affect this.
    """
    differences = compute_third_differences(times_s, recorded)
    roughness = np.abs(compute_third_differences(times_s, predicted))[np.isfinite(differences)]
    samples = differences[np.isfinite(differences)]
    if len(samples) < _MIN_SAMPLES:
        return Estimate(0, math.inf)
    samples = samples[roughness <= np.quantile(roughness, 0.4)]
    samples = samples[np.abs(samples) <= _NOISE_CUTOFF * SIGMA_PER_MAD * np.median(np.abs(samples))]
    noise = float(np.sqrt(np.mean(samples**2)))
    return Estimate(noise, noise * math.sqrt(_SAMPLES_PER_INDEPENDENT / 2 / len(samples)))


def estimate_camera_noise(setup: Setup, driving: WindowFit) -> dict[str, Estimate]:
    """Return the noise in position and heading, from the fitted windows of free driving."""
    recorded, predicted = (
        poses[:, :, 0].transpose(2, 0, 1)
        for poses in (driving.windows.poses, driving.replay.predict_poses(setup, driving.states))
    )
    times_s = driving.windows.times_s
    return {
        "link.position_noise_m": _estimate_noise(times_s, recorded[:2], predicted[:2]),
        "link.heading_noise_rad": _estimate_noise(times_s, recorded[2], predicted[2]),
    }


def estimate_rates(clips: Sequence[Clip], motions: Sequence[Trajectories]) -> dict[str, Estimate]:
    """Return the frame rate, the missed detections and, if reception was recorded, the loss."""
    periods_s = np.concatenate(
        [np.diff(motion.times_s)[motion.is_continuous[1:]] for motion in motions]
    )
    estimates = {}
    if len(periods_s) >= _MIN_SAMPLES:
        rate_hz = float(1 / periods_s.mean())
        sigma_hz = rate_hz**2 * float(periods_s.std()) / math.sqrt(len(periods_s))
        estimates["link.frame_rate_hz"] = Estimate(rate_hz, sigma_hz)
    # An object that is absent for long has left the pitch, and was not missed.
    is_missed = np.concatenate(
        [
            np.isnan(clip.poses[..., 0])[np.isfinite(motion.filled_poses[..., 0])]
            for clip, motion in zip(clips, motions, strict=True)
        ]
    )
    if len(is_missed) >= _MIN_SAMPLES:
        missed_count = int(is_missed.sum())
        estimates["link.missed_detections"] = _estimate_fraction(missed_count, len(is_missed))
    sides = [side for clip in clips for side in clip.sides]
    if packet_count := sum(side.packet_count for side in sides):
        lost_count = sum(side.lost_packet_count for side in sides)
        estimates["link.loss"] = _estimate_fraction(lost_count, packet_count)
    elif sides and not any(side.config.is_wired for side in sides):  # they have no radio
        estimates["link.loss"] = Estimate(0, 0)
    return estimates
