"""Measures how often `identify` recovers hidden parameters from noisy simulated matches."""

import random
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from ....host.config.parameters import get_value, replace_values
from ....host.config.pitches import DEFAULT_PITCH, PITCHES
from ....host.recording.mcap_io import Recorder
from ....host.specs import Setup
from ....sim.identification.identification import identify_setup
from ....sim.match.match import Match, run_match
from ....sim.match.match_factory import MatchFactory, SideOptions
from ....sim.match.recording import record_tick
from ....sim.match.team_resolver import resolve_contender
from ...terminal.tables import print_row

_SEEDS = range(1000, 1020)
_MATCH_S = 180
_TOLERANCE = 0.1
_NOMINAL = PITCHES[DEFAULT_PITCH]
_RANGES = {
    "robot.top_speed_m_s": (0.9, 1.5),
    "robot.dead_band": (0.04, 0.14),
    "robot.track_m": (0.058, 0.08),
    "robot.motor_lag_s": (0.025, 0.1),
    "robot.grip": (0.5, 1.1),
    "robot.max_acceleration_m_s2": (1.0, 4.0),
    "robot.inertia_kg_m2": (0.00013, 0.00028),
    "robot.push_resistance": (0.1, 0.9),
    "robot.body_friction": (0.1, 0.6),
    "ball.slowing_m_s2": (0.05, 0.3),
    "ball.sliding_m_s2": (1.0, 5.0),
    "ball.wall_restitution": (0.3, 0.85),
    "ball.robot_restitution": (0.15, 0.6),
    "ball.wall_friction": (0.1, 0.5),
    "ball.robot_friction": (0.2, 0.6),
    "link.latency_ms": (25, 100),
    "link.loss": (0.01, 0.1),
    "link.position_noise_m": (0.0008, 0.003),
    "link.heading_noise_rad": (0.01, 0.04),
    "link.missed_detections": (0.01, 0.08),
}
_OPTIONAL_KEYS = ("robot.max_acceleration_m_s2", "ball.sliding_m_s2")
_ABSENT_PROBABILITY = 0.3
_SLIDING_GUESS_M_S2 = 2


def draw_hidden_setup(seed: int) -> Setup:
    """Return the default set-up with each of its fitted values drawn at random."""
    rng = random.Random(seed)
    values = {key: rng.uniform(*limits) for key, limits in _RANGES.items()}
    values["link.latency_ms"] = round(values["link.latency_ms"])
    absent = {key: None for key in _OPTIONAL_KEYS if rng.random() < _ABSENT_PROBABILITY}
    return replace_values(_NOMINAL, {**values, **absent})


def create_initial_setup(hidden: Setup) -> Setup:
    """Return the default set-up, with a guess at `sliding_m_s2` if `hidden`'s ball slides.

    A camera cannot tell a brief slide from a lower restitution, so the fit is told which it is.
    """
    guess = hidden.ball.sliding_m_s2 and _SLIDING_GUESS_M_S2
    return replace_values(_NOMINAL, {"ball.sliding_m_s2": guess})


def record_hidden_match(hidden: Setup, seconds: float, seed: int, path: Path) -> None:
    """Record a match under `hidden`. The file and the firmware describe the default robots."""
    robot = _NOMINAL.robot.replace_fields(body_friction=hidden.robot.body_friction)
    setup = _NOMINAL.replace_fields(ball=hidden.ball, robot=robot)
    robots = dict.fromkeys(range(setup.pitch.robots_per_side), hidden.robot)
    home, away = (
        SideOptions(resolve_contender(name, _NOMINAL), link=hidden.link, true_robots=robots)
        for name in ("champion", "rule")
    )
    factory = MatchFactory(setup, home, away, seconds)
    configs = [
        replace(config, robots=(_NOMINAL.robot,) * len(robots))
        for config in factory.get_side_configs("champion", "rule")
    ]
    with closing(Recorder(path, print)) as recorder:
        recorder.write_start(_NOMINAL, configs)
        run_match(Match(factory, seed), on_control=partial(record_tick, recorder, configs))
    recorder.check_complete()


def compute_relative_errors(values: dict[str, float], hidden: Setup) -> dict[str, float]:
    """Return the error of each of `values`. It is 1 for an effect that `hidden` lacks."""
    truths = {key: get_value(hidden, key) for key in values}
    return {
        key: abs(values[key] / truth - 1) if truth else float(values[key] != 0)
        for key, truth in truths.items()
    }


def run_benchmark() -> None:
    """Print each set-up's worst error, and then each parameter's."""
    errors_by_key: dict[str, list[float]] = defaultdict(list)
    recovered_count = 0
    print_row("seed", "determined", "before (mm)", "after (mm)", "CPU (s)", "worst", label_width=8)
    for seed in _SEEDS:
        hidden = draw_hidden_setup(seed)
        with TemporaryDirectory() as directory:
            record_hidden_match(hidden, _MATCH_S, seed, path := Path(directory, "match.mcap"))
            started_s = time.process_time()
            identification = identify_setup([path], create_initial_setup(hidden))
        errors = compute_relative_errors(identification.values, hidden)
        for key, error in errors.items():
            errors_by_key[key].append(error)
        worst_key = max(errors, key=errors.__getitem__)
        recovered_count += errors[worst_key] <= _TOLERANCE
        errors_m = identification.build_report()["prediction_error_m"].values()
        cells = len(errors), *(f"{1000 * error_m:.1f}" for error_m in errors_m)
        worst = f"{errors[worst_key]:.1%} {worst_key}"
        print_row(str(seed), *cells, f"{time.process_time() - started_s:.0f}", worst, label_width=8)
    print_row("\nparameter", "determined", "mean error", "worst error", label_width=31)
    for key, key_errors in sorted(errors_by_key.items()):
        percentages = f"{fmean(key_errors):.1%}", f"{max(key_errors):.1%}"
        print_row(key, len(key_errors), *percentages, label_width=30)
    print(f"\nAll determined values within {_TOLERANCE:.0%}: {recovered_count} of {len(_SEEDS)}")
