"""Identifies a set-up from recordings, for both the command and the Python API."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from ...host.config.parameters import clamp_value, group_by_section, replace_values
from ...host.config.pitches import PITCHES
from ...host.config.settings import Settings
from ...host.errors import FieldsideError
from ...host.recording.mcap_io import read_recorded_setup
from ...host.specs import Setup
from .commands import SideCommands
from .dataset import Dataset
from .fitting import Estimate
from .prediction import Prediction
from .stages import DUTY_SCALE, FITTED_KEYS, StagedFit

_TOLERANCE, _TOLERANCE_SIGMAS = 0.1, 3
_SIGNIFICANT_DIGITS = 4
_LATENCY, _DEAD_TIME = "link.latency_ms", "robot.dead_time_s"
_DUTY_KEYS = tuple(parameter.key for parameter in DUTY_SCALE)
_BUILD_KEYS = (*_DUTY_KEYS, "robot.track_m", "robot.kick_m_s")  # these start from a recording's
# A value near 0 has no useful relative error. It is determined if it is certainly below this.
_NEGLIGIBLE_VALUES = {
    "robot.motor_lag_s": 0.015,
    "robot.dead_band": 0.02,
    "robot.push_resistance": 0.05,
    "ball.slowing_m_s2": 0.01,
    "ball.wall_restitution": 0.05,
    "ball.robot_restitution": 0.05,
    _LATENCY: 25,
    "link.position_noise_m": 0.0004,
    "link.heading_noise_rad": 0.005,
    "link.missed_detections": 0.003,
    "link.loss": 0.003,
}
_SLIDING = "ball.sliding_m_s2"
_ABSENT_REASONS = {
    "robot.max_acceleration_m_s2": "grip alone explains the acceleration",
    _SLIDING: "any slide is too brief to see, so the restitutions include its effect",
}
_FEW_DRIVES = "too little free driving with recorded commands"
_FEW_WALL_CONTACTS = "too few isolated contacts of the ball with a wall"
_FEW_ROBOT_CONTACTS = "too few isolated contacts of the ball with a robot"
_FEW_PUSHES = "too few contacts between robots whose commands were recorded"
# Why a key has no estimate, in the order of the report.
_MISSING_REASONS = {
    **dict.fromkeys((*_DUTY_KEYS, "robot.track_m", "robot.motor_lag_s", "robot.grip"), _FEW_DRIVES),
    **dict.fromkeys(("robot.max_acceleration_m_s2", "robot.inertia_kg_m2"), _FEW_DRIVES),
    **dict.fromkeys(("robot.push_resistance", "robot.body_friction"), _FEW_PUSHES),
    "robot.kick_m_s": _FEW_ROBOT_CONTACTS,
    "robot.kick_reach_m": "it is not fitted; measure it",
    _DEAD_TIME: "only its sum with latency_ms is observable",
    "robot.mass_kg": "motion does not show it; weigh a robot",
    "ball.slowing_m_s2": "the ball rolls freely too rarely",
    _SLIDING: "too few isolated contacts of the ball",
    **dict.fromkeys(("ball.wall_restitution", "ball.wall_friction"), _FEW_WALL_CONTACTS),
    **dict.fromkeys(("ball.robot_restitution", "ball.robot_friction"), _FEW_ROBOT_CONTACTS),
    "ball.mass_kg": "motion does not show it; weigh the ball",
    **dict.fromkeys((_LATENCY, "link.position_noise_m", "link.heading_noise_rad"), _FEW_DRIVES),
    **dict.fromkeys(("link.missed_detections", "link.frame_rate_hz"), "too few camera frames"),
    "link.loss": "the recording holds no count of the robots' lost frames",
}


@dataclass(frozen=True)
class Identification:
    """The result of `identify`. Keys are a section and a setting, such as "robot.grip"."""

    initial_setup: Setup
    setup: Setup  # with the determined values
    values: dict[str, float]  # only the determined ones
    uncertainty: dict[str, float]  # one standard deviation of each
    undetermined: dict[str, str]  # the reason for each
    predictions: dict[str, list[Prediction]]  # of the held-out part, by motion: before, and after

    def build_report(self) -> dict[str, Any]:
        """Return the object that `identify --json` prints."""

        def compute_errors(motion: str, index: int = 0) -> dict[str, float | None]:
            errors = [each.compute_errors()[index] for each in self.predictions.get(motion, ())]
            before, after = [*map(round_value, errors)] or (None, None)
            return {"before": before, "after": after}

        return group_by_section(self.values) | {
            "uncertainty": self.uncertainty,
            "undetermined": self.undetermined,
            "prediction_error_m": compute_errors(next(iter(self.predictions), "")),
            "heading_error_rad": compute_errors("driving", 1),
            "motions": {
                motion: {"windows": len(before.times_s), "error_m": compute_errors(motion)}
                for motion, (before, _) in self.predictions.items()
            },
        }


def round_value(value: float) -> float:
    """Round `value` to the significant digits that are reported and saved."""
    return float(f"{value:.{_SIGNIFICANT_DIGITS}g}")


def load_initial_setup(paths: Sequence[Path], settings: Settings, pitch: str | None) -> Setup:
    """Return the settings' set-up, by default on the recording's pitch and with its robots' build.

    The fitted values start from the built-in ones, whatever the recording's host assumed.
    """
    recorded = next(filter(None, map(read_recorded_setup, paths)), None)
    if recorded and (built_in := PITCHES.get(recorded.pitch.name)):
        defaults = {key: attrgetter(key)(built_in) for key in FITTED_KEYS if key not in _BUILD_KEYS}
        if recorded.robot.mass_kg != built_in.robot.mass_kg:
            defaults["robot.inertia_kg_m2"] = None
        recorded = replace_values(recorded, defaults).model_copy(update={"link": built_in.link})
    base = recorded and recorded.model_copy(update={"robots": {}, "uncertainty": {}})
    return settings.get_setup(pitch, base)


def _is_determined(key: str, estimate: Estimate) -> bool:
    margin = _TOLERANCE_SIGMAS * estimate.sigma
    is_negligible = estimate.value + margin <= _NEGLIGIBLE_VALUES.get(key, 0)
    return is_negligible or margin <= _TOLERANCE * estimate.value


def find_duty_scale_reason(sides: Sequence[SideCommands]) -> str:
    """Return why `sides` must not set the top speed and dead band, which set the speed cap."""
    if not any(side.config.is_wired for side in sides):
        return "the robots were sent wheel speeds, and not duty"
    if not all(side.is_known_uncapped for side in sides):
        return "the robots may have had a speed cap"
    return ""


def _find_undetermined_reason(
    key: str, fit: StagedFit, dataset: Dataset, initial_setup: Setup
) -> str:
    """Return why `key` is undetermined, or an empty string."""
    estimate = fit.estimates.get(key)
    if not dataset.sides and not key.startswith("ball."):
        return "the files hold no commands, so only the ball is fitted"
    if key in _DUTY_KEYS and (reason := find_duty_scale_reason(dataset.sides)):
        return reason
    if key in fit.absent_keys:
        return _ABSENT_REASONS[key]
    if estimate is None or not math.isfinite(estimate.sigma):
        return _MISSING_REASONS[key]
    if not _is_determined(key, estimate):
        return f"too uncertain: {round(estimate.value, 9):.3g} ± {estimate.sigma:.2g}"
    # A restitution that is fitted jointly with `sliding_m_s2` is invalid without it.
    is_sliding_newly_fitted = fit.setup.ball.sliding_m_s2 and not initial_setup.ball.sliding_m_s2
    if (
        "restitution" in key
        and is_sliding_newly_fitted
        and _find_undetermined_reason(_SLIDING, fit, dataset, initial_setup)
    ):
        return "it depends on sliding_m_s2"
    return ""


def _split_delay(values: dict[str, float], dead_time_s: float) -> dict[str, float]:
    """Return the settings that give the fitted total delay, keeping `dead_time_s` if it fits."""
    latency_ms = round(values[_LATENCY] - 1000 * dead_time_s)
    if latency_ms >= 0:
        return {_LATENCY: latency_ms}
    return {_LATENCY: 0, _DEAD_TIME: round_value(values[_LATENCY] / 1000)}


def identify_setup(paths: Sequence[Path], initial_setup: Setup) -> Identification:
    """Fit the parameters to the recordings or league logs at `paths`."""
    dataset = Dataset(paths, initial_setup)
    fit = StagedFit(dataset, initial_setup)
    if not fit.estimates.keys() & FITTED_KEYS:
        names = ", ".join(map(str, paths))
        raise FieldsideError(f"{names}: too little free motion of the robots or the ball to fit")
    keys = [key for key in _MISSING_REASONS if initial_setup.robot.kick_m_s or "kick" not in key]
    reasons = {key: _find_undetermined_reason(key, fit, dataset, initial_setup) for key in keys}
    estimates = {key: fit.estimates[key] for key in keys if not reasons[key]}
    values = {  # a determined value that is within one deviation of 0 is negligible
        key: round_value(clamp_value(key, value * (value > sigma)))
        for key, (value, sigma) in estimates.items()
    }
    uncertainty = {key: float(f"{sigma:.2g}") for key, (_, sigma) in estimates.items()}
    if _LATENCY in values:
        values |= _split_delay(values, initial_setup.robot.dead_time_s)
    setup = replace_values(initial_setup, values)
    setup = setup.model_copy(update={"uncertainty": setup.uncertainty | uncertainty})
    undetermined = {key: reason for key, reason in reasons.items() if key not in values}
    predictions = dataset.predict_motions([initial_setup, setup])
    return Identification(initial_setup, setup, values, uncertainty, undetermined, predictions)
