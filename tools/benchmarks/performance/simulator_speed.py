"""Whole matches and environment steps, by CPU time on one core, beside the peers."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ....host.config.pitches import PITCHES
from ....host.specs import LearningSpec
from ....host.teams.loader import DEFAULT_OPPONENTS
from ....host.teams.team import create_untrained_team
from ....sim.evaluation.series import play_series
from ....sim.match.match_factory import MATCH_S, MatchFactory
from ....sim.training.sarsa_trainer import SarsaTrainer
from ...terminal.tables import print_row
from .peer_simulators import check_peers, measure_vmas_steps_per_s, run_in_psim_environment
from .psim_script import measure_env_speed, measure_match_speed, measure_steps_per_s

_ROUND_COUNT = 5  # interleaved, so that transient load affects every measurement
_MATCH_COUNT = 32


def _measure_speed(simulated_s: float, workload: Callable[[], object]) -> float:
    started_s = time.process_time()
    workload()
    return simulated_s / (time.process_time() - started_s)


def _measure_series_speed(
    factories: list[MatchFactory], match_count: int, seconds: float = MATCH_S
) -> float:
    simulated_s = len(factories) * match_count * seconds
    return _measure_speed(
        simulated_s, lambda: [play_series(factory, match_count, jobs=1) for factory in factories]
    )


def _build_match_measurements(pitch: str) -> dict[str, Callable[[], float]]:
    setup = PITCHES[pitch]
    team = create_untrained_team(setup, "compact", LearningSpec(), 0, DEFAULT_OPPONENTS)
    trainer = SarsaTrainer(team, DEFAULT_OPPONENTS)
    # Exploring changes the game and so its cost. The control explores too, but learns nothing.
    exploring_team = replace(team, p_max=LearningSpec().p_max_start)
    controls = [MatchFactory(setup, exploring_team, opponent) for opponent in DEFAULT_OPPONENTS]
    measurements: dict[str, Callable[[], float]] = {
        "pSim, chasing": partial(
            run_in_psim_environment, measure_match_speed, setup.pitch.robots_per_side, 120
        ),
        "chasers": partial(
            _measure_series_speed, [MatchFactory(setup, "chasers", "chasers")], _MATCH_COUNT
        ),
        "rule": partial(_measure_series_speed, [MatchFactory(setup, "rule", "rule")], _MATCH_COUNT),
        "training": partial(
            _measure_speed,
            _MATCH_COUNT * MATCH_S,
            lambda: list(trainer.run_matches(_MATCH_COUNT, 1)),
        ),
        "the same, not learning": partial(
            _measure_series_speed, controls, _MATCH_COUNT // len(controls)
        ),
    }
    for engine in ("portable", "python"):
        factory = MatchFactory(setup, "rule", "rule", 10, engine)
        measurements[f"rule, {engine} engine"] = partial(_measure_series_speed, [factory], 1, 10)
    return measurements


def _build_env_measurements() -> dict[str, Callable[[], float]]:
    from ....sim.envs import WheelsEnv, WheelsVectorEnv

    return {
        "pSim's environment": partial(run_in_psim_environment, measure_env_speed, 4000),
        "wheels": partial(measure_steps_per_s, WheelsEnv(), 4000),
        "wheels, 16 at once": partial(measure_steps_per_s, WheelsVectorEnv(16), 1000),
        "wheels, 160 at once": partial(measure_steps_per_s, WheelsVectorEnv(160), 200),
        "VMAS football": partial(measure_vmas_steps_per_s, 1, 40),
        "VMAS, 160 at once": partial(measure_vmas_steps_per_s, 160, 30),
        "VMAS, 16000 at once": partial(measure_vmas_steps_per_s, 16_000, 5),
    }


def _print_comparison(title: str, unit: str, measurements: dict[str, Callable[[], float]]) -> None:
    speeds = defaultdict(list)
    for _ in range(_ROUND_COUNT):
        for name, measure in measurements.items():
            speeds[name].append(measure())
    medians = {name: statistics.median(values) for name, values in speeds.items()}
    psim_speed = next(iter(medians.values()))
    print_row(title, unit, "times pSim")
    for name, speed in medians.items():
        print_row(f"  {name}", f"{speed:.0f}", f"{speed / psim_speed:.2f}")


def run_benchmark() -> None:
    """Print each simulator's median speed, and its ratio to pSim's."""
    check_peers()
    for pitch in ("vsss-3v3", "vsss-5v5"):
        _print_comparison(pitch, "sim s / CPU s", _build_match_measurements(pitch))
    _print_comparison("3v3 environments", "steps / CPU s", _build_env_measurements())
