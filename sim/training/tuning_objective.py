"""The objective of `tune`: matches under randomised conditions, and two skill trials."""

import random
from collections.abc import Sequence
from functools import partial

import numpy as np

from ...host.control.factories import create_playbook
from ...host.prng import derive_seed
from ...host.specs import Setup
from ...host.teams.team import Team, Tuning
from ..evaluation.parallel import Workers, parallel_map
from ..evaluation.series import TUNING, create_series_match
from ..evaluation.skill_trials import (
    create_keeper_factory,
    create_lone_attacker_factory,
    create_lone_attacker_scene,
    create_shot_scene,
    run_until_goal,
)
from ..match.match import Match, run_match
from ..match.match_factory import MatchFactory, SideOptions
from ..match.state_records import pack_playbook
from ..match.team_resolver import Contender
from .randomisation import RandomisedFactory

# In goals scored.
_GOAL_AGAINST_WEIGHT = -2.0
_OWN_GOAL_WEIGHT = -1.0  # in addition to the goal against
_PENALTY_WEIGHT = -1.0
_TERRITORY_WEIGHT = 2.0  # for a ball that spends the whole match on their goal line
_LONE_SCORING_WEIGHT = 4.0
_SAVING_WEIGHT = 2.0

_SCENES_PER_MATCH = 2
_LONE_CROSSINGS = 8  # the time allowed, in crossings of the pitch
_MAX_LONE_S = 25
_KEEPER_PROBABILITY = 0.3
_CHAMPION_PERIOD = 8  # in matches


def _create_factory(team: Team, opponent: Contender, rng: random.Random) -> MatchFactory:
    # Tune the keeper's gains too, since a later policy or fixed roles may use a keeper.
    has_keeper = team.setup.pitch.robots_per_side > 1 and rng.random() < _KEEPER_PROBABILITY
    home = SideOptions(team, roles=["goalkeeper"] * has_keeper)
    return RandomisedFactory(MatchFactory(team.setup, home, opponent), rng.getrandbits(32))


def _score_match(match: Match, setup: Setup) -> float:
    result = run_match(match)
    territory = result.mean_ball_x_m / (setup.pitch.length_m / 2)
    return float(
        result.goals[0]
        + _GOAL_AGAINST_WEIGHT * result.goals[1]
        + _OWN_GOAL_WEIGHT * result.own_goals[0]
        + _PENALTY_WEIGHT * result.penalties_conceded[0]
        + _TERRITORY_WEIGHT * territory
    )


def _score_candidate(
    factories: list[MatchFactory], skill_factories: list[MatchFactory], seed: int, team: Team
) -> float:
    setup, playbook = team.setup, pack_playbook(create_playbook(team, team.setup))

    def load_candidate(match: Match) -> Match:  # far cheaper than a factory for each candidate
        match.set_home_playbook(playbook)
        return match

    match_scores = [
        _score_match(load_candidate(create_series_match(factory, TUNING, seed, index)), setup)
        for index, factory in enumerate(factories)
    ]
    skill_scores = []
    for scene_seed in range(seed, seed + _SCENES_PER_MATCH * len(factories)):
        scenes = create_lone_attacker_scene(setup, scene_seed), create_shot_scene(setup, scene_seed)
        attack, shot = (
            run_until_goal(load_candidate(Match(factory, scene_seed, scene=scene)))
            for factory, scene in zip(skill_factories, scenes, strict=True)
        )
        scoring = attack.goals[0] * (1 - attack.played_s / _compute_lone_timeout_s(setup) / 2)
        skill_scores.append(_LONE_SCORING_WEIGHT * scoring - _SAVING_WEIGHT * shot.goals[1])
    return float(np.mean(match_scores) + np.mean(skill_scores))


def _compute_lone_timeout_s(setup: Setup) -> float:
    return min(_LONE_CROSSINGS * setup.pitch.length_m / setup.robot.top_speed_m_s, _MAX_LONE_S)


def score_generation(
    tuning: Tuning,
    opponents: Sequence[Contender],
    workers: Workers,
    teams: Sequence[Team],
    generation: int,
    champions: Sequence[Team],
) -> list[float]:
    """Return each of `teams`' scores, against the same opponents, robots and seeds."""
    seed, first_team = derive_seed(TUNING, tuning.seed, generation), teams[0]
    rng, factories = random.Random(seed), []
    for match_index in range(generation * tuning.matches, (generation + 1) * tuning.matches):
        opponent = opponents[(match_index - match_index // _CHAMPION_PERIOD) % len(opponents)]
        if match_index % _CHAMPION_PERIOD == _CHAMPION_PERIOD - 1:
            opponent = rng.choice(champions)
        factories.append(_create_factory(first_team, opponent, rng))
    skill_factories = [
        create_lone_attacker_factory(
            first_team.setup, first_team, _compute_lone_timeout_s(first_team.setup)
        ),
        create_keeper_factory(first_team.setup, first_team),
    ]
    skill_factories = [RandomisedFactory(each, rng.getrandbits(32)) for each in skill_factories]
    score_candidate = partial(_score_candidate, factories, skill_factories, seed)
    return list(parallel_map(score_candidate, teams, workers))
