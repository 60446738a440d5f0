from dataclasses import replace

import numpy as np
import pytest

from fieldside.host.control.coach import (
    decide_if_due,
    quantise_world,
    reward_restart,
    set_game_state,
    write_packet,
)
from fieldside.host.control.factories import configure_learning, create_coach, create_playbook
from fieldside.host.control.packet_builder import Broadcast, Packet
from fieldside.host.learning.sarsa import TRACES, WEIGHTS, create_weights_and_traces
from fieldside.host.learning.weights import quantise_weights
from fieldside.host.specs import LearningSpec
from fieldside.host.teams.team import create_untrained_team
from fieldside.host.tracking.team_view import TeamView
from fieldside.robot.world import BALL, HALT, KICK_OFF, PLAY
from support.controller_harness import SEED, VSSS, ControllerHarness


class CoachHarness:
    def __init__(self, **learning):
        self.team = create_untrained_team(VSSS, "compact", LearningSpec(**learning), 0, ("rule",))
        self.coach, self.playbook = create_coach(self.team, 3), create_playbook(self.team, VSSS)
        self.set_match_count(0)
        self.memory = create_weights_and_traces(self.team.learner_state.weights)
        self.view, self.broadcast, self.packet, self.now_ms = TeamView(), Broadcast(), Packet(), 0
        self.broadcast.team_seed = SEED
        for slot, x_m in ((0, -0.7), (1, -0.2), (2, 0.1), (BALL, 0.31234)):
            self.view.objects[slot].known, self.view.objects[slot].x_m = 1, x_m
        set_game_state(self.coach, self.memory, PLAY)

    def set_match_count(self, matches):
        learner_state = replace(self.team.learner_state, matches=matches)
        configure_learning(self.coach, learner_state)

    def run_decisions(self, count=1):
        actions = []
        for _ in range(count):
            self.now_ms += self.team.decision_ms
            quantise_world(self.coach.world, self.view, self.playbook.pitch)
            decide_if_due(self.coach, self.playbook, self.memory, self.now_ms)
            write_packet(self.coach, self.broadcast, self.packet, self.now_ms)
            actions.append(self.coach.choice.action)
        return actions


@pytest.mark.parametrize("goal", [1, -1])
def test_goal_updates_weights_and_clears_traces(goal):
    harness = CoachHarness()
    harness.run_decisions(3)
    reward_restart(harness.coach, harness.memory, KICK_OFF, is_ours=goal < 0)
    assert set(np.sign(harness.memory[WEIGHTS])) == {0, goal}
    assert not harness.memory[TRACES].any()


def test_halt_clears_traces():
    harness = CoachHarness()
    harness.run_decisions(3)
    set_game_state(harness.coach, harness.memory, HALT)
    harness.run_decisions(3)
    reward_restart(harness.coach, harness.memory, KICK_OFF, is_ours=False)
    assert not harness.memory.any()


def test_learning_pauses_while_ball_is_unseen():
    harness = CoachHarness()
    harness.run_decisions()
    before = harness.memory.copy()
    harness.view.objects[BALL].known = 0
    harness.run_decisions(5)
    assert (harness.memory == before).all()


@pytest.mark.parametrize("p_max", [0.0, 0.6, 1.0])
def test_p_max_sets_greedy_fraction(p_max):
    harness = CoachHarness(p_max_start=p_max)
    fraction = np.mean(np.array(harness.run_decisions(600)) == 0)
    assert fraction == pytest.approx(p_max + (1 - p_max) / harness.team.policy.actions, abs=0.06)


def test_rates_decay_towards_end_values():
    harness = CoachHarness(decay=0.5, p_max_start=0.5, p_max_end=0.9)
    first_step = harness.coach.step_size
    harness.set_match_count(1)
    assert harness.coach.p_max == pytest.approx(0.7)
    assert harness.coach.step_size < first_step


def test_quantised_world_equals_decoded_world():
    harness, controller_harness = CoachHarness(), ControllerHarness()
    harness.view.objects[BALL].vx_m_s, harness.view.objects[1].heading_rad = 0.777, -2.345
    harness.run_decisions()
    controller_harness.receive_chunk(harness.packet.buffer[: harness.packet.length])
    harness.coach.world.role[3] = harness.coach.world.role[4] = 0  # a 3v3 frame omits these
    assert vars(controller_harness.controller.world) == vars(harness.coach.world)


def test_quantised_table_preserves_greedy_action():
    team, rng = CoachHarness().team, np.random.default_rng(0)
    shape = team.policy.table.shape
    weights = rng.normal(0, 0.01, shape) + rng.normal(0, 1, (shape[0], 1))
    table = quantise_weights(weights.ravel(), team.policy).table.astype(int)
    states = rng.integers(0, shape[0], (2000, 12))
    assert (weights[states].sum(1).argmax(1) == table[states].sum(1).argmax(1)).mean() > 0.98


def test_boltzmann_probabilities_follow_action_values():
    harness = CoachHarness(exploration="boltzmann", temperature_start=0.1, step_size_start=1e-12)
    policy = harness.team.policy
    weights = harness.memory[WEIGHTS, : policy.table.size].reshape(policy.table.shape)
    weights[:, 2] = 0.1 * np.log(5) / harness.playbook.policy.tiles.tiling_count
    assert np.mean(np.array(harness.run_decisions(600)) == 2) == pytest.approx(
        5 / (5 + 5), abs=0.06
    )


@pytest.mark.parametrize(("shaping", "expected_sign"), [(0, 0), (0.3, 1)])
def test_shaping_rewards_ball_progress(shaping, expected_sign):
    harness = CoachHarness(shaping=shaping)
    harness.run_decisions()
    harness.view.objects[BALL].x_m = 0.6
    harness.run_decisions()
    assert np.sign(harness.memory[WEIGHTS].sum()) == expected_sign
