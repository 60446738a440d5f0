"""Measures how well a set-up predicts motion, given only the frames before each prediction."""

from dataclasses import dataclass, replace

import numpy as np

from ...host.specs import Setup
from .commands import CommandTrack, FloatArray
from .fitting import WindowFit
from .windows import SHIFT_X, SPIN, Windows

HORIZON_S = 0.26
_STATE_ITERATIONS = 3
_LEAD_IN_S_PER_ROOT_M = 3.5
_MIN_LEAD_IN_S, _MAX_LEAD_IN_S = 0.03, 0.25


def compute_lead_in_s(noise_m: float, frame_period_s: float) -> float:
    """Return how long a robot is observed before a prediction. More noise needs more frames."""
    lead_in_s = np.clip(_LEAD_IN_S_PER_ROOT_M * np.sqrt(noise_m), _MIN_LEAD_IN_S, _MAX_LEAD_IN_S)
    return max(round(float(lead_in_s) / frame_period_s), 2) * frame_period_s


@dataclass(frozen=True)
class Prediction:
    """One body's motion, by window and frame. Poses are (x_m, y_m, heading_rad), or NaN."""

    times_s: FloatArray  # from the start of the prediction
    recorded: FloatArray
    predicted: FloatArray

    def compute_errors(self, horizon_s: float = HORIZON_S) -> tuple[float, float]:
        """Return the mean errors in position and heading, at each window's nearest detection."""
        is_known = np.isfinite(self.recorded[..., 0]) & (self.times_s >= 0)
        frames = np.where(is_known, np.abs(self.times_s - horizon_s), np.inf).argmin(axis=1)
        errors = (self.predicted - self.recorded)[np.arange(len(frames)), frames]
        means = np.ma.masked_invalid([np.hypot(*errors.T[:2]), np.abs(errors[:, 2])]).mean(axis=1)
        position_m, heading_rad = means.filled(np.nan).tolist()
        return position_m, heading_rad


def predict_motion(
    setup: Setup, windows: Windows, track: CommandTrack, starts_s: FloatArray
) -> Prediction:
    """Predict the last body of each window, from its own detections up to `starts_s`."""
    times_s = windows.times_s - starts_s[:, None]
    poses, sigmas = windows.poses.copy(), windows.state_sigmas.copy()
    poses[times_s > 1e-3, -1], sigmas[..., SHIFT_X:] = np.nan, 0
    if windows.has_ball:
        sigmas[:, -1, SPIN] = 0
    fit = WindowFit(replace(windows, poses=poses, state_sigmas=sigmas), track)
    for _ in range(_STATE_ITERATIONS):
        fit.update_states(setup)
    predicted = fit.replay.predict_poses(setup, fit.states)[:, :, -1]
    predicted[np.isnan(times_s)] = np.nan
    return Prediction(times_s, windows.poses[:, :, -1], predicted)
