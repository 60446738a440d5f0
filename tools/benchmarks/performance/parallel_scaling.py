"""The fraction of evolution's time that is spent in matches, and the speed-up on two cores."""

import time
from collections.abc import Sequence

import numpy as np

from ....host.config.pitches import PITCHES
from ....host.evolution.program_trees import ProgramSpec
from ....host.teams.champions import load_champion
from ....host.teams.team_file import serialise_team
from ....sim.training.resume import EvolutionRun

_SETUP = PITCHES["vsss-3v3"]
_POPULATION, _GENERATIONS, _ROUND_COUNT = 48, 2, 3


def _measure_evolution_s(jobs: int) -> tuple[float, float]:
    """Return the wall-clock time in total, and in matches."""
    run = EvolutionRun(load_champion(_SETUP), _GENERATIONS, (), "team", "ours", _POPULATION, 0)
    evaluator, playing_s = run.create_evaluator(jobs), 0.0

    def score_programs(programs: Sequence[ProgramSpec], round_index: int) -> list[float]:
        nonlocal playing_s
        playing_s -= time.perf_counter()
        scores = evaluator(programs, round_index)
        playing_s += time.perf_counter()
        return scores

    started_s = time.perf_counter()
    for _ in run.evolution.run_generations(score_programs, _GENERATIONS):
        serialise_team(run.team)
    return time.perf_counter() - started_s, playing_s


def run_benchmark() -> None:
    """Print the fraction and the speed-up."""
    times_s = np.median(
        [(_measure_evolution_s(1), _measure_evolution_s(2)) for _ in range(_ROUND_COUNT)], axis=0
    )
    (single_core_s, _), (dual_core_s, playing_s) = times_s
    print(f"On two cores, evolution spends {playing_s / dual_core_s:.0%} of its time in matches,")
    print(f"and runs {single_core_s / dual_core_s:.2f} times as fast as on one.")
