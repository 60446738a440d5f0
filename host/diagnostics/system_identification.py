"""Fits a robot's drivetrain and delay to its measured motion under known duty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, minimize_scalar

FloatArray = NDArray[np.float64]

_DELAY_BOUNDS_S = (0.0, 0.3)
_LAG_BOUNDS_S = (0.02, 0.4)
_INITIAL_DELAY_S = _INITIAL_LAG_S = 0.06
_SETTLING_FRACTION = 0.5  # of a move's duration, after which its speed is steady


class Move(NamedTuple):
    """A move from rest. Times are relative to the command, and poses to the rest pose."""

    left_duty: float  # from -1 to 1, positive for forwards
    right_duty: float
    times_s: FloatArray
    forward_m: FloatArray
    turned_rad: FloatArray

    @property
    def is_spin(self) -> bool:
        """Whether the wheels turn in opposite directions."""
        return self.left_duty * self.right_duty < 0

    def compute_steady_speed_m_s(self) -> float:
        """Return the forward speed after the transient."""
        is_settled = self.times_s > _SETTLING_FRACTION * self.times_s[-1]
        return float(np.polyfit(self.times_s[is_settled], self.forward_m[is_settled], 1)[0])


class DrivetrainEstimate(NamedTuple):
    """The fitted parameters. `dead_band` is a fraction of full duty."""

    dead_band: float
    left_top_m_s: float
    right_top_m_s: float
    track_m: float
    delay_s: float
    motor_lag_s: float


def _compute_step_response_s(times_s: FloatArray, delay_s: float, lag_s: float) -> FloatArray:
    """Return the distance, divided by the final speed, of a delayed first-order wheel."""
    elapsed_s = np.maximum(times_s - delay_s, 0)
    return np.asarray(elapsed_s - lag_s * (1 - np.exp(-elapsed_s / lag_s)))


def _compute_residuals(moves: Sequence[Move], delay_s: float, lag_s: float) -> FloatArray:
    """Return the moves' errors from a step response, each scaled by its own best-fit speed."""
    residuals = []
    for move in moves:
        response = _compute_step_response_s(move.times_s, delay_s, lag_s)
        measured = move.turned_rad if move.is_spin else move.forward_m
        residuals.append(measured - response @ measured / (response @ response + 1e-12) * response)
    return np.concatenate(residuals)


def _fit_timing(moves: Sequence[Move]) -> tuple[float, float, float]:
    """Return the delay, the lag of spins and the lag of straight moves, in seconds."""
    spins = [move for move in moves if move.is_spin]
    straights = [move for move in moves if not move.is_spin]
    # The heading detects motion onset earliest. Turning has less inertia, and so its own lag.
    delay_s, spin_lag_s = least_squares(
        lambda timing_s: _compute_residuals(spins, *timing_s),
        (_INITIAL_DELAY_S, _INITIAL_LAG_S),
        bounds=np.transpose((_DELAY_BOUNDS_S, _LAG_BOUNDS_S)),
    ).x
    lag_s = minimize_scalar(
        lambda lag_s: np.linalg.norm(_compute_residuals(straights, delay_s, lag_s)),
        bounds=_LAG_BOUNDS_S,
    ).x
    return float(delay_s), float(spin_lag_s), float(lag_s)


def fit_drivetrain(moves: Sequence[Move]) -> DrivetrainEstimate:
    """Fit wheel speeds to the straight moves, and their ratio to the track to the spins."""
    delay_s, spin_lag_s, lag_s = _fit_timing(moves)
    responses = [
        _compute_step_response_s(move.times_s, delay_s, spin_lag_s if move.is_spin else lag_s)
        for move in moves
    ]
    weights = np.array([np.linalg.norm(response) for response in responses])[:, None]
    projections = [
        response @ np.c_[move.forward_m, move.turned_rad]
        for response, move in zip(responses, moves, strict=True)
    ]
    weighted_speeds = np.array(projections) / weights
    duties = np.array([(move.left_duty, move.right_duty) for move in moves])

    def fit_gains(dead_band: float) -> tuple[float, FloatArray]:
        """Return the residual norm, and each wheel's forward and turning speed at full duty."""
        levels = np.sign(duties) * np.maximum(np.abs(duties) - dead_band, 0) / (1 - dead_band)
        gains = np.linalg.lstsq(levels * weights, weighted_speeds)[0]
        residuals = levels * weights @ gains - weighted_speeds
        return float(np.linalg.norm(residuals / np.abs(weighted_speeds).max(axis=0))), gains

    bounds = 0, np.abs(duties).max(axis=1).min()
    dead_band = float(minimize_scalar(lambda value: fit_gains(value)[0], bounds=bounds).x)
    _, gains = fit_gains(dead_band)
    left_rad_s, right_rad_s = -gains[0, 1], gains[1, 1]
    track_m = float(2 * gains[:, 0].sum() / (left_rad_s + right_rad_s))
    top_speeds_m_s = float(left_rad_s * track_m), float(right_rad_s * track_m)
    return DrivetrainEstimate(dead_band, *top_speeds_m_s, track_m, delay_s, lag_s)
