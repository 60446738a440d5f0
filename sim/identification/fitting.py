"""Robust nonlinear least squares over replayed windows, with a jackknife's uncertainty.

Each window's initial state is unknown too. Gauss-Newton steps estimate the states, and the
residuals that SciPy sees have the states' remaining influence projected out (variable projection).
"""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ...host.config.parameters import clamp_value, get_bounds, get_value, replace_values
from ...host.specs import Setup
from .commands import CommandTrack, FloatArray
from .replay import Replay
from .trajectories import SIGMA_PER_MAD
from .windows import FORWARD, SIDEWAYS, SPIN, Windows

_STATE_STEPS = np.array((2e-4, 2e-4, 2e-3, 5e-3, 5e-3, 0.1, 10, 10, 1e-3, 1e-3))
_MIN_SCALES = np.array((2e-4, 2e-4, 2e-3))  # of residuals in x_m, y_m and heading_rad
_SAMPLE_CUTOFF = 4.0  # in scales, of the Cauchy weights
_WINDOW_CUTOFF = 2.0  # in typical windows' errors
_PRIOR_SIGMA = 2.0  # of a parameter's logarithm
_EVALUATIONS_PER_ROUND = 5
_BOUND_SLACK = 1e-6  # SciPy would move a start that is on a bound, and so shrink its trust region


class Parameter(NamedTuple):
    """The optimiser varies log(value + `offset`), by finite differences of `step`."""

    key: str
    offset: float = 0.0
    grid: tuple[float, ...] = ()  # starting values to try, against local minima
    step: float = 0.01
    min_sigma: float = 0.0  # the error that the integrator's substeps alone can cause


class Estimate(NamedTuple):
    """A fitted value, with its standard deviation."""

    value: float
    sigma: float


class WindowFit:
    """The initial states and robust weights of one set of windows."""

    def __init__(self, windows: Windows, track: CommandTrack) -> None:
        self.windows, self.replay = windows, Replay(windows, track)
        self.states = windows.state_means.copy()
        self._is_observed = np.isfinite(windows.poses)
        self._components = np.argwhere(windows.state_sigmas.any(axis=0))
        self._index = (slice(None), *self._components.T)
        sigmas = windows.state_sigmas[self._index]
        self._prior_weights = 1 / np.where(sigmas > 0, sigmas, 1e-9)
        self.scales = np.broadcast_to(10 * _MIN_SCALES, windows.poses.shape[2:]).copy()
        self._weights = self._is_observed / self.scales
        self._basis = np.zeros(0)

    def compute_errors(self, setup: Setup, states: FloatArray | None = None) -> FloatArray:
        """Return the predicted minus the recorded poses, and 0 where there is no detection."""
        predicted = self.replay.predict_poses(setup, self.states if states is None else states)
        return np.where(self._is_observed, predicted - self.windows.poses, 0)

    def compute_loss(self, setup: Setup, scales: FloatArray) -> float:
        """Return the Cauchy loss for errors of `scales`. It does not depend on the weights."""
        return float(np.log1p((self.compute_errors(setup) / scales / _SAMPLE_CUTOFF) ** 2).sum())

    def _stack_residuals(self, errors: FloatArray, states: FloatArray) -> FloatArray:
        priors = (states - self.windows.state_means)[self._index] * self._prior_weights
        return np.hstack(((errors * self._weights).reshape(len(errors), -1), priors))

    def _update_weights(self, errors: FloatArray) -> None:
        """Rescale by the typical error, and reduce the weights of outlying samples and windows."""
        for body in range(len(self.scales)):
            for axes in (slice(0, 2), slice(2, 3)):
                samples = errors[:, :, body, axes][self._is_observed[:, :, body, axes]]
                typical = SIGMA_PER_MAD * np.median(np.abs(samples)) if samples.size else 0
                self.scales[body, axes] = np.maximum(typical, _MIN_SCALES[axes])
        squares = (errors / self.scales) ** 2
        sample_weights = 1 / (1 + squares / _SAMPLE_CUTOFF**2)
        counts = np.maximum(self._is_observed.sum(axis=(1, 2, 3)), 1)
        means = (squares * sample_weights).sum(axis=(1, 2, 3)) / counts
        window_weights = 1 / (1 + (means / max(np.median(means), 1) / _WINDOW_CUTOFF**2) ** 2)
        weights = np.sqrt(sample_weights * window_weights[:, None, None, None])
        self._weights = self._is_observed * weights / self.scales

    def update_states(self, setup: Setup) -> None:
        """Take a Gauss-Newton step in each window's state, if it lowers the cost. Reweight."""
        errors, slopes = self.compute_errors(setup), []
        for body, component in self._components:
            states = self.states.copy()
            states[:, body, component] += _STATE_STEPS[component]
            slopes.append((self.compute_errors(setup, states) - errors) / _STATE_STEPS[component])
        error_slopes = np.stack(slopes, axis=-1)

        def factorise_jacobian() -> tuple[FloatArray, FloatArray]:
            weighted = (error_slopes * self._weights[..., None]).reshape(
                len(errors), -1, len(slopes)
            )
            priors = self._prior_weights[:, :, None] * np.eye(len(slopes))
            return np.linalg.qr(np.concatenate((weighted, priors), axis=1))

        self._basis, triangle = factorise_jacobian()
        residuals = self._stack_residuals(errors, self.states)
        steps = np.linalg.solve(triangle, np.vecmat(residuals, self._basis)[..., None])[..., 0]
        costs, origins = np.vecdot(residuals, residuals), self.states.copy()
        for fraction in (1, 0.3):
            states = origins.copy()
            states[self._index] -= fraction * steps
            trial_errors = self.compute_errors(setup, states)
            trial_costs = (self._stack_residuals(trial_errors, states) ** 2).sum(axis=1)
            is_better = trial_costs < costs
            self.states[is_better], errors[is_better] = states[is_better], trial_errors[is_better]
            costs = np.minimum(costs, trial_costs)
        self._update_weights(errors)
        self._basis, _ = factorise_jacobian()

    def compute_residuals(self, setup: Setup) -> FloatArray:
        """Return, by window, the weighted residuals that a change of state would not remove."""
        residuals = self._stack_residuals(self.compute_errors(setup), self.states)
        projected: FloatArray = np.matvec(self._basis, np.vecmat(residuals, self._basis))
        return residuals - projected


class ParameterFit:
    """Fits `parameters` to all of `fits`. `setup` is the current estimate."""

    def __init__(
        self, setup: Setup, parameters: Sequence[Parameter], fits: Sequence[WindowFit]
    ) -> None:
        self.setup, self.fits, self._parameters = setup, fits, parameters
        self._offsets = np.array([parameter.offset for parameter in parameters])
        bounds = np.array([get_bounds(key) for key, *_ in parameters])
        self._bounds = np.log(bounds.T + self._offsets)
        self._prior = self._encode_setup()

    def _encode_setup(self) -> FloatArray:
        values = np.array([get_value(self.setup, key) for key, *_ in self._parameters], float)
        encoded: FloatArray = np.clip(np.log(values + self._offsets), *self._bounds)
        return encoded

    def _decode_setup(self, point: FloatArray) -> Setup:
        pairs = zip(self._parameters, (np.exp(point) - self._offsets).tolist(), strict=True)
        return replace_values(
            self.setup, {key: clamp_value(key, value) for (key, *_), value in pairs}
        )

    def _compute_residuals(self, point: FloatArray) -> FloatArray:
        setup = self._decode_setup(point)
        blocks = [fit.compute_residuals(setup).ravel() for fit in self.fits]
        return np.concatenate([*blocks, (point - self._prior) / _PRIOR_SIGMA])

    def _compute_jacobian(self, point: FloatArray, multiple: float = 1) -> FloatArray:
        """Return one-sided differences. They are wide, to span the steps of a discrete contact."""
        residuals, columns = self._compute_residuals(point), []
        for index, parameter in enumerate(self._parameters):
            moved, step = point.copy(), multiple * parameter.step
            is_inside = self._bounds[0, index] <= point[index] + step <= self._bounds[1, index]
            moved[index] += step if is_inside else -step
            columns.append((self._compute_residuals(moved) - residuals) / (moved - point)[index])
        return np.stack(columns, axis=1)

    def _update_states(self) -> None:
        for fit in self.fits:
            fit.update_states(self.setup)

    def scan_grids(self) -> None:
        """Move each parameter in turn to the best value on its grid."""

        def compute_loss(setup: Setup) -> float:
            squares = [(fit.compute_residuals(setup) ** 2).mean(axis=1) for fit in self.fits]
            return float(np.log(np.concatenate(squares) + 0.1).sum())

        self._update_states()
        for key, _, grid, *_ in self._parameters:
            candidates = [self.setup, *(replace_values(self.setup, {key: each}) for each in grid)]
            self.setup = min(candidates, key=compute_loss) if grid else self.setup

    def run_rounds(self, round_count: int) -> None:
        """Alternate between the states and weights, and the parameters."""
        self._update_states()
        # The differences change side in each round, so that a kink does not stop the search.
        for sign in islice(cycle((1, -1)), round_count):
            self._update_states()
            # The search is over a change from 0, which makes SciPy's first trust region 1 wide.
            start = self._encode_setup()
            result = least_squares(
                lambda change, start=start: self._compute_residuals(start + change),
                np.zeros_like(start),
                lambda change, start=start, sign=sign: self._compute_jacobian(start + change, sign),
                self._bounds - start + ((-_BOUND_SLACK,), (_BOUND_SLACK,)),
                ftol=1e-4,
                x_scale=0.5,
                max_nfev=_EVALUATIONS_PER_ROUND,
            )
            self.setup = self._decode_setup(start + result.x)
        self._update_states()

    def compute_estimates(self, min_relative_sigma: float) -> Mapping[str, Estimate]:
        """Return the values with their standard deviations.

        The variance is a jackknife's over groups of windows, or the curvature's if that is more.
        For the model's error, it adds the disagreement between the slower and the faster windows,
        and `min_relative_sigma`.
        """
        point = self._encode_setup()
        residuals = self._compute_residuals(point)
        jacobian = (self._compute_jacobian(point, 2) + self._compute_jacobian(point, -2)) / 2
        hessians, gradients, speeds, first_row = [], [], [], 0
        for fit in self.fits:
            shape = fit.compute_residuals(self.setup).shape
            rows = slice(first_row, first_row := first_row + math.prod(shape))
            blocks = jacobian[rows].reshape(*shape, -1)
            hessians.append(blocks.mT @ blocks)
            gradients.append(np.vecmat(residuals[rows].reshape(shape), blocks))
            velocities = fit.states[:, -1, [FORWARD, SIDEWAYS, SPIN]]
            speeds.append(np.linalg.norm(velocities * (1, 1, self.setup.robot.track_m / 2), axis=1))
        hessian, gradient, speed = map(np.concatenate, (hessians, gradients, speeds))
        groups = np.concatenate([fit.windows.groups for fit in self.fits])
        prior = np.eye(len(point)) / _PRIOR_SIGMA**2

        def compute_shift(mask: np.ndarray) -> FloatArray:
            return np.linalg.solve(hessian[mask].sum(axis=0) + prior, gradient[mask].sum(axis=0))

        shifts = np.array([compute_shift(groups != group) for group in np.unique(groups)])
        curvature = np.diag(np.linalg.inv(hessian.sum(axis=0) + prior))
        variances = np.maximum((len(shifts) - 1) * shifts.var(axis=0), curvature)
        is_slow = speed < np.median(speed)
        # Two independent halves differ by this much by chance, unless one lacks the parameter.
        halves = [np.linalg.inv(hessian[mask].sum(axis=0) + prior) for mask in (is_slow, ~is_slow)]
        chance = np.diag(halves[0] + halves[1]) * variances / curvature
        disagreement = (compute_shift(is_slow) - compute_shift(~is_slow)) ** 2
        variances += np.maximum(disagreement - chance, 0) * variances / chance
        values = np.maximum(np.exp(point) - self._offsets, 0)
        sigmas = np.hypot(np.sqrt(variances) * np.exp(point), min_relative_sigma * values)
        return {
            parameter.key: Estimate(float(value), math.hypot(sigma, parameter.min_sigma))
            for parameter, value, sigma in zip(self._parameters, values, sigmas, strict=True)
        }
