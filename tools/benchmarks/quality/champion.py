"""The champion against every opponent, under degraded conditions, and in ablations."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ....host.config.pitches import PITCHES, get_built_in_setup
from ....host.specs import Setup
from ....host.teams.champions import create_skilled_team, load_champion
from ....host.teams.loader import DEFAULT_OPPONENTS
from ....host.teams.team import create_constant_team
from ....sim.evaluation.confidence import compute_confidence_interval
from ....sim.evaluation.parallel import parallel_map
from ....sim.evaluation.series import (
    EVALUATION,
    Scores,
    create_series_match,
    play_default_opponents,
)
from ....sim.evaluation.skill_trials import measure_save_fraction, measure_scoring_times_s
from ....sim.match.match import run_match
from ....sim.match.match_factory import MatchFactory, SideOptions
from ....sim.match.team_resolver import Contender
from ...terminal.tables import print_intervals, print_row

_MATCH_COUNT, _SCENE_COUNT, _SEED = 400, 1000, 2
_VSSS = PITCHES["vsss-3v3"]
TABLE_SETUP = _VSSS.replace_fields(
    pitch=_VSSS.pitch.replace_fields(name="table", length_m=1.8, width_m=1.2, robots_per_side=2),
    robot=_VSSS.robot.replace_fields(shape="round", size_m=0.097, track_m=0.085),
)


def _report_series(
    label: str, setup: Setup, home: SideOptions | Contender, away: SideOptions | Contender
) -> NDArray[np.int64]:
    factory = MatchFactory(setup, home, away)

    def play_match(match_index: int) -> tuple[int, ...]:
        result = run_match(create_series_match(factory, EVALUATION, _SEED, match_index))
        return *result.goals, result.own_goals[0], result.penalties_conceded[0]

    results = np.array(list(parallel_map(play_match, range(_MATCH_COUNT), None)))
    scores = Scores(results[:, :2])
    goals_for, goals_against, own_goals, penalties = results.sum(axis=0)
    record = "{wins}-{draws}-{losses}".format(**scores.totals())
    faults = (
        f"{own_goals / max(goals_for + goals_against, 1):.1%}, {5 * penalties / len(results):.2f}"
    )
    print_row(
        f"  {label}",
        f"{goals_for}:{goals_against}",
        record,
        compute_confidence_interval(scores.differences),
        faults,
    )
    return scores.differences


def _build_degraded_sides(setup: Setup) -> dict[str, SideOptions]:
    def build_side(**changes: float) -> SideOptions:
        return SideOptions(
            "champion", true_robots=dict.fromkeys(range(5), setup.robot.replace_fields(**changes))
        )

    return {
        "100 ms, 20% loss": SideOptions(
            "champion", link=setup.link.replace_fields(latency_ms=100, loss=0.2)
        ),
        "20% weaker motors": build_side(top_speed_m_s=0.8 * setup.robot.top_speed_m_s),
        "8% wheel mismatch": build_side(left_trim=1 / 0.92),
    }


def _report_ablations(setup: Setup, champion_differences: NDArray[np.int64]) -> None:
    """Print each control's goal difference, and its gap to `champion_differences`."""
    gains, matches_per_opponent = load_champion(setup).gains, _MATCH_COUNT // len(DEFAULT_OPPONENTS)
    rule = create_constant_team(setup, "rule", 0)
    controls = {
        "rule": rule,
        "skills, rule's roles": replace(rule, gains=create_skilled_team(setup).gains),
        "tuned, rule's roles": replace(rule, gains=gains),
        "tuned, constant action": replace(create_constant_team(setup, "compact", 0), gains=gains),
    }
    print_row("  over all four", "difference", "champion less it")
    baseline = champion_differences[:, :matches_per_opponent].ravel()
    print_intervals("  champion", baseline)
    for name, team in controls.items():
        differences = play_default_opponents(setup, team, matches_per_opponent, _SEED).ravel()
        print_intervals(f"  {name}", differences, baseline - differences)


def run_benchmark(*pitches: str) -> None:
    """Print the results on each of `pitches`, or on all built-in pitches."""
    for name in pitches or PITCHES:
        setup = get_built_in_setup(name)
        print_row(name, "goals", "W-D-L", "difference", "own goals, penalties in 5 min")
        champion_differences = np.array(
            [
                _report_series(opponent, setup, "champion", opponent)
                for opponent in DEFAULT_OPPONENTS
            ]
        )
        _report_series("univector", setup, "champion", "univector")
        for label, side_options in _build_degraded_sides(setup).items():
            _report_series(f"rule, {label}", setup, side_options, "rule")
        _report_ablations(setup, champion_differences)
        print_row("  shots saved", f"{measure_save_fraction(setup, 'champion', _SCENE_COUNT):.1%}")
        if setup == _VSSS:
            times_s = np.array(measure_scoring_times_s(setup, "champion", _SCENE_COUNT, 10))
            print_row("  lone goal within 10 s", f"{np.isfinite(times_s).mean():.1%}")
            _report_series("table, 2 against 0", TABLE_SETUP, "champion", SideOptions("idle", 0))
            _report_series(
                "table, 1 against 1",
                TABLE_SETUP,
                SideOptions("champion", 1),
                SideOptions("chasers", 1),
            )
