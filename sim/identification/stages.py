"""The order of the fits: free driving, the rolling ball, its contacts, and then pushing.

Each stage starts from the previous one's set-up, and adds its estimates.
"""

import math
import statistics
from functools import partial

import numpy as np

from ...host.config.parameters import get_value, replace_values
from ...host.specs import GRAVITY_M_S2, Setup
from ..physics.dynamics import SUBSTEP_S, DrivetrainModel
from .dataset import SLIDING_S, Dataset, SpanFinder
from .fitting import Estimate, Parameter, ParameterFit
from .link_statistics import estimate_camera_noise, estimate_rates
from .windows import (
    find_driving_spans,
    find_pushing_spans,
    find_release_spans,
    find_rolling_spans,
    find_wall_spans,
)

_LATENCY = Parameter("link.latency_ms", 100, tuple(range(0, 201, 20)), min_sigma=0.7)
_ACCELERATION = Parameter("robot.max_acceleration_m_s2", 0, (0.5, 1, 1.6, 2.5, 4, 6))
_PUSH = Parameter("robot.push_resistance", 0.3, (0, 0.3, 0.6, 1), 0.02)  # it adds to braking too
_DRIVING = (
    _LATENCY,
    Parameter("robot.motor_lag_s", 0.02, (0.005, 0.02, 0.05, 0.1, 0.2), min_sigma=0.0007),
    Parameter("robot.grip", 0, (0.3, 0.5, 0.8, 1.2)),
    Parameter("robot.track_m"),
    Parameter("robot.inertia_kg_m2"),
    _PUSH,
)
DUTY_SCALE = (Parameter("robot.top_speed_m_s"), Parameter("robot.dead_band", 0.5))
_DECELERATION = Parameter("ball.slowing_m_s2", 0.02)
_SLIDING = Parameter("ball.sliding_m_s2", 0, (0.5, 1, 2, 4, 8), 0.05)
_WALL = (
    Parameter("ball.wall_restitution", 1, (0.1, 0.3, 0.5, 0.7, 0.9)),
    Parameter("ball.wall_friction", 0.1, (0.03, 0.1, 0.3), 0.05, min_sigma=0.1),
)
_TOUCH = (
    Parameter("ball.robot_restitution", 1, (0.1, 0.3, 0.5, 0.7), 0.02),
    Parameter("ball.robot_friction", 0.1, (0.05, 0.15, 0.4), 0.1, min_sigma=0.1),
)
_KICK = Parameter("robot.kick_m_s", 0, (), 0.02)
_PUSHING = (_PUSH, Parameter("robot.body_friction", 0.1, (0.05, 0.2, 0.5, 1), 0.1))
FITTED_KEYS = frozenset(
    parameter.key
    for stage in (_DRIVING, DUTY_SCALE, _WALL, _TOUCH, _PUSHING)
    for parameter in (*stage, _ACCELERATION, _DECELERATION, _SLIDING, _KICK)
)

_DRIVING_M, _DRIVING_LIMITS_S = 0.4, (0.4, 0.8)  # of a window, which is longer for slow robots
_RESTART_LAGS_S = (0.02, 0.08)
_DELAY_DITHERS = (-1 / 3, 0, 1 / 3)
_SEARCH_WINDOWS = 120
_CONTACT_WINDOWS = 200
_MIN_SLIDING_SIGMAS = 2  # by which a ball slows faster just after a contact, if it slides
_MIN_PUSH_RESISTANCE = 0.05
_MAX_ACCELERATION_RATIO = 0.9  # to braking; above it, the grip alone explains the motion
# The relative errors that remain with unlimited data, as `fieldside benchmark identify` finds them.
_SMOOTH_MODEL_ERROR, _CONTACT_MODEL_ERROR, _PUSH_MODEL_ERROR = 0.01, 0.02, 0.06


def _raise_to_effective_lag(setup: Setup) -> Setup:
    """The integrator makes all the shortest lags equal. Take the longest, which has a slope."""
    stiffness_n_s_m = DrivetrainModel(setup.robot, setup.ball).stiffness_n_s_m
    lag_s = setup.robot.mass_kg / 2 / stiffness_n_s_m - SUBSTEP_S / 2
    return replace_values(setup, {"robot.motor_lag_s": lag_s})


def _combine_estimates(first: Estimate, second: Estimate) -> Estimate:
    """Return the weighted mean. Its deviation grows if they disagree (the Birge ratio)."""
    weights = np.array([first.sigma, second.sigma]) ** -2.0
    mean = float(np.average([first.value, second.value], weights=weights))
    ratio = abs(first.value - second.value) / np.hypot(first.sigma, second.sigma)
    return Estimate(mean, float(max(ratio, 1) / np.sqrt(weights.sum())))


class StagedFit:
    """Fits all that `dataset` allows. `setup` holds every fitted value, however uncertain."""

    def __init__(self, dataset: Dataset, setup: Setup) -> None:
        self.setup, self._dataset = setup, dataset
        self.estimates: dict[str, Estimate] = {}
        self.absent_keys: set[str] = set()  # of effects for which there is no evidence
        if dataset.sides:
            self.estimates |= estimate_rates(dataset.clips, dataset.motions)
        self._fit_driving()
        self._fit_rolling(SLIDING_S)
        if self.setup.ball.sliding_m_s2 is None:
            self._detect_sliding()
        self._fit_contacts()
        self._fit_pushing()

    def _accept_fit(self, fit: ParameterFit, model_error: float) -> None:
        self.setup = fit.setup
        self.estimates |= fit.compute_estimates(model_error)

    def _search_driving(self, finder: SpanFinder, parameters: list[Parameter]) -> Setup | None:
        """Return the better of two searches on a sample of the windows, or None if too few."""

        def create_search(setup: Setup) -> ParameterFit:
            fits = self._dataset.create_fits(setup, finder, _SEARCH_WINDOWS)
            for fit in fits:
                fit.replay.delay_dithers = _DELAY_DITHERS
            return ParameterFit(setup, [_LATENCY, _ACCELERATION, *parameters[1:]], fits)

        # The whole delay is fitted as latency, which may then be less than the dead time.
        robot = self.setup.robot
        start = {
            _ACCELERATION.key: 0.8 * robot.get_acceleration_m_s2(),
            _LATENCY.key: self.setup.link.latency_ms + 1000 * robot.dead_time_s,
            "robot.dead_time_s": 0,
        }
        if not (first := create_search(replace_values(self.setup, start))).fits:
            return None
        for _ in range(2):
            first.scan_grids()
            first.run_rounds(2)
        # Delay, lag and grip all slow the response, so search again with another division of it.
        response_ms = first.setup.link.latency_ms + 1000 * first.setup.robot.motor_lag_s
        is_short = first.setup.robot.motor_lag_s < _RESTART_LAGS_S[1] * 2 / 3
        restart = {
            _LATENCY.key: max(response_ms - 1000 * _RESTART_LAGS_S[is_short], 0),
            "robot.motor_lag_s": _RESTART_LAGS_S[is_short],
            "robot.grip": robot.grip,
            "robot.inertia_kg_m2": robot.inertia_kg_m2,
            _PUSH.key: robot.push_resistance,
        }
        second = create_search(replace_values(first.setup, restart))
        second.run_rounds(3)
        scales = np.minimum(first.fits[0].scales, second.fits[0].scales)
        return min(first, second, key=lambda fit: fit.fits[0].compute_loss(fit.setup, scales)).setup

    def _fit_driving(self) -> None:
        duration_s = float(np.clip(_DRIVING_M / self.setup.robot.top_speed_m_s, *_DRIVING_LIMITS_S))
        finder = partial(find_driving_spans, duration_s=duration_s, stride_s=duration_s / 2)
        parameters = list(_DRIVING)
        if any(side.config.is_wired for side in self._dataset.sides):  # they obeyed the duty
            # Commands depend on noisy detections, which biases speeds by about noise / duration.
            bias = self._dataset.noise_m / duration_s / self.setup.robot.top_speed_m_s / 2
            parameters += [DUTY_SCALE[0], DUTY_SCALE[1]._replace(min_sigma=bias)]
        if not (setup := self._search_driving(finder, parameters)):
            return
        robot, has_limit = setup.robot, self.setup.robot.max_acceleration_m_s2 is not None
        ratio = robot.get_acceleration_m_s2() / (robot.grip * GRAVITY_M_S2)
        if has_limit or ratio < _MAX_ACCELERATION_RATIO:
            parameters.append(_ACCELERATION)
            setup = replace_values(setup, {_ACCELERATION.key: robot.get_acceleration_m_s2()})
        else:
            setup = replace_values(setup, {_ACCELERATION.key: None})
            self.absent_keys.add(_ACCELERATION.key)
        fit = ParameterFit(setup, parameters, self._dataset.create_fits(setup, finder))
        fit.fits[0].replay.delay_dithers = _DELAY_DITHERS
        fit.run_rounds(3)
        dithered_setup = _raise_to_effective_lag(fit.setup)
        if fit.setup.robot.push_resistance < _MIN_PUSH_RESISTANCE:
            # Any value above 0 also enables static friction, so the search cannot approach 0.
            self.estimates[_PUSH.key] = Estimate(0, fit.compute_estimates(0)[_PUSH.key].sigma)
            parameters.remove(_PUSH)
            fit = ParameterFit(replace_values(fit.setup, {_PUSH.key: 0}), parameters, fit.fits)
        fit.fits[0].replay.delay_dithers = (0,)
        fit.run_rounds(3)
        fit.setup = _raise_to_effective_lag(fit.setup)
        self._accept_fit(fit, _SMOOTH_MODEL_ERROR)
        # Both treatments of the delay are plausible, so their difference is uncertainty too.
        for key, *_ in parameters:
            value, sigma = self.estimates[key]
            difference = value - (get_value(dithered_setup, key) or 0)
            self.estimates[key] = Estimate(value, math.hypot(sigma, difference / 2))
        self.estimates |= estimate_camera_noise(self.setup, fit.fits[0])

    def _fit_deceleration(self, finder: SpanFinder) -> ParameterFit | None:
        if not (fits := self._dataset.create_fits(self.setup, finder)):
            return None
        fit = ParameterFit(self.setup, [_DECELERATION], fits)
        fit.run_rounds(4)
        return fit

    def _fit_rolling(self, sliding_s: float) -> None:
        if fit := self._fit_deceleration(partial(find_rolling_spans, sliding_s=sliding_s)):
            self._accept_fit(fit, _SMOOTH_MODEL_ERROR)

    def _detect_sliding(self) -> None:
        """Let the ball slide if it slows faster after a contact than when it rolls."""
        rolling = self.estimates.get(_DECELERATION.key)
        if not (fit := self._fit_deceleration(find_release_spans)):
            return
        release = fit.compute_estimates(_SMOOTH_MODEL_ERROR)[_DECELERATION.key]
        excess_m_s2 = release.value - self.setup.ball.slowing_m_s2
        sigma_m_s2 = math.hypot(release.sigma, rolling.sigma if rolling else release.value)
        if excess_m_s2 > _MIN_SLIDING_SIGMAS * sigma_m_s2:
            self.setup = replace_values(
                self.setup, {_SLIDING.key: statistics.median(_SLIDING.grid)}
            )
        else:
            self.absent_keys.add(_SLIDING.key)
            self._fit_rolling(0)

    def _fit_contacts(self) -> None:
        walls, touches = (
            self._dataset.create_fits(self.setup, finder, _CONTACT_WINDOWS)
            for finder in (find_wall_spans, self._dataset.find_touch_spans)
        )
        parameters = [*_WALL * len(walls), *_TOUCH * len(touches)]
        if parameters and self.setup.ball.sliding_m_s2:
            parameters.append(_SLIDING)
        if touches and self.setup.robot.kick_m_s:
            parameters.append(_KICK)
        if parameters:
            fit = ParameterFit(self.setup, parameters, walls + touches)
            for _ in range(3):
                fit.scan_grids()
                fit.run_rounds(2)
            self._accept_fit(fit, _CONTACT_MODEL_ERROR)

    def _fit_pushing(self) -> None:
        fits = self._dataset.create_fits(self.setup, find_pushing_spans, _SEARCH_WINDOWS)
        if fits and not self.setup.robot.stops_on_contact:
            fit = ParameterFit(self.setup, _PUSHING, fits)
            fit.run_rounds(1)
            fit.scan_grids()
            fit.run_rounds(2)
            from_driving = self.estimates.get(_PUSH.key)
            self._accept_fit(fit, _PUSH_MODEL_ERROR)
            if from_driving:
                self.estimates[_PUSH.key] = _combine_estimates(
                    from_driving, self.estimates[_PUSH.key]
                )
