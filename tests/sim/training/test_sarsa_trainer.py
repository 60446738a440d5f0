import numpy as np
import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.learning.sarsa import create_weights_and_traces
from fieldside.host.specs import LearningSpec
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team import create_untrained_team
from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.robot.world import BALL
from fieldside.sim.evaluation.confidence import compute_confidence_interval
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.training import sarsa_trainer
from fieldside.sim.training.sarsa_trainer import SarsaTrainer
from support.controller_harness import VSSS

RULE = resolve_team("rule", VSSS)


def create_learner(state="compact", **learning):
    return create_untrained_team(VSSS, state, LearningSpec(**learning), 3, ("rule",))


def train_team(team, matches, jobs=None):
    trainer = SarsaTrainer(team, [RULE])
    list(trainer.run_matches(matches, jobs))
    return trainer.team


def test_trained_team_beats_rule_on_unseen_seeds():
    result = compute_confidence_interval(
        play_series(MatchFactory(VSSS, train_team(create_learner(), 400), RULE), 60).differences
    )
    assert result.mean > result.margin


@pytest.mark.parametrize("state", ["compact", "thesis"])
def test_result_is_independent_of_jobs_and_resumption(state):
    uninterrupted_team = train_team(create_learner(state), 16, jobs=1)
    resumed_team = parse_team(
        serialise_team(train_team(create_learner(state), 8, jobs=3)).encode(), "t"
    )
    assert serialise_team(train_team(resumed_team, 8, jobs=2)) == serialise_team(uninterrupted_team)
    assert uninterrupted_team.policy.table.any()


def test_engines_learn_identical_weights():
    team, memories = create_learner(), []
    for engine in ("compiled", "python"):
        memories.append(create_weights_and_traces(team.learner_state.weights))
        match = Match(MatchFactory(VSSS, team, "positional", 30, engine), 2, memory=memories[-1])
        match.enable_learning(team.learner_state)
        match.run_ticks()
    assert memories[0].any()
    assert np.array_equal(*memories)


def test_divergence_raises_and_keeps_last_valid_team():
    trainer = SarsaTrainer(create_learner(step_size_start=30), [RULE])
    with pytest.raises(FieldsideError, match="diverged"):
        list(trainer.run_matches(16))
    assert np.abs(trainer.team.learner_state.weights).max() < 100


@pytest.mark.parametrize(
    "changes",
    [
        {"method": "q"},
        {"method": "adaptive-q"},
        {"exploration": "boltzmann"},
        {"shaping": 0.3},
        {"drills": ("attack", "defence", "free-ball"), "drill_share": 1},
    ],
    ids=str,
)
def test_each_learning_option_changes_weights(changes):
    def learn_weights(**changes):
        team = create_untrained_team(VSSS, "compact", LearningSpec(**changes), 0, ("rule",))
        trainer = SarsaTrainer(team, ["positional"])
        list(trainer.run_matches(4))
        return trainer.team.learner_state.weights

    changed_weights = learn_weights(**changes)
    assert changed_weights.any() and (changed_weights != learn_weights()).any()


def test_drills_replace_whole_matches_with_short_scenes(monkeypatch):
    episodes = []
    monkeypatch.setattr(sarsa_trainer, "run_match", episodes.append)
    train_team(create_learner(drills=("attack",), drill_share=1), 1, jobs=1)
    assert [episode.state.full_time_ticks for episode in episodes] == [400] * 6
    assert all(episode.state.bodies.slots[BALL].x_m > 0 for episode in episodes)


def test_curriculum_adds_opponents_in_order():
    team = create_untrained_team(VSSS, "compact", LearningSpec(curriculum_matches=6), 0, ("rule",))
    batches = SarsaTrainer(team, ["idle", "chasers", "self"], 1).run_matches(18)
    opponents = [result.opponent for batch in batches for result in batch]
    assert [set(opponents[index : index + 6]) for index in (0, 6, 12)] == [{0}, {0, 1}, {0, 1, 2}]
