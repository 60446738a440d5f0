"""Observations, actions and rewards. numba compiles them, or they would cost more than a tick."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...host.jit.compiler import Compiler
from ...robot.world import BALL, FIRST_OPPONENT
from ..match.loop import MatchState
from ..match.state_records import Records, pack_state

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

# For each object: seen, x, y, the heading's cosine and sine, vx, vy and spin.
FEATURE_LIMITS = (1.0, 2.1, 2.1, 1.0, 1.0, 4.0, 4.0, 100.0)


def _write_object_features(
    state: MatchState, team: int, slot: int, row: Floats, object_index: int
) -> None:
    estimate = state.sides[team].team_view.objects[slot]
    if estimate.known:
        cosine, sine = math.cos(estimate.heading_rad), math.sin(estimate.heading_rad)
        values = (
            1.0,
            estimate.x_m,
            estimate.y_m,
            cosine,
            sine,
            estimate.vx_m_s,
            estimate.vy_m_s,
            estimate.spin_rad_s,
        )
        for column, limit in enumerate(FEATURE_LIMITS):
            row[object_index * len(FEATURE_LIMITS) + column] = min(
                max(values[column], -limit), limit
            )


def _write_observations(states: Records, team: int, robot_id: int, rows: Floats) -> None:
    """Fill each zeroed row with the ball, robot `robot_id`, its teammates and the opponents."""
    for index in range(len(states)):
        state, row = states[index], rows[index]
        teammate_count = state.sides[team].robot_count
        _write_object_features(state, team, BALL, row, 0)
        for other_id in range(teammate_count):
            object_index = 1 if other_id == robot_id else 1 + other_id + (other_id < robot_id)
            _write_object_features(state, team, other_id, row, object_index)
        for other_id in range(state.sides[1 - team].robot_count):
            _write_object_features(
                state, team, FIRST_OPPONENT + other_id, row, 1 + teammate_count + other_id
            )


def _convert_to_permille(fraction: float) -> int:
    return round(1000 * min(max(fraction, -1.0), 1.0))


def _apply_actions(states: Records, team: int, robot_id: int, rows: Doubles) -> bool:
    """Store each row of left, right and kick as a command. Return False if any is NaN."""
    for value in rows.flat:
        if math.isnan(value):
            return False
    for index in range(len(states)):
        command, row = states[index].sides[team].wheel_commands[robot_id], rows[index]
        command.left_permille = _convert_to_permille(row[0])
        command.right_permille = _convert_to_permille(row[1])
        command.kick = len(row) > 2 and row[2] > 0
    return True


def _compute_rewards(
    states: Records, shaping_per_m: float, potentials: Doubles, rewards: Doubles, done_flags: Flags
) -> None:
    """Fill `rewards` and `done_flags`. A goal ends an episode, with a potential of zero."""
    for index in range(len(states)):
        state = states[index]
        goal_difference = state.referee.goals[0] - state.referee.goals[1]
        is_goal = state.referee.goals[0] + state.referee.goals[1] > 0
        potential = 0.0 if is_goal else shaping_per_m * state.bodies.slots[BALL].x_m
        rewards[index] = min(max(goal_difference, -1), 1) + potential - potentials[index]
        potentials[index] = potential
        done_flags[0, index] = is_goal
        done_flags[1, index] = not is_goal and state.played_ticks >= state.full_time_ticks


class Kernels(NamedTuple):
    get_observations: Callable[[Records, int, int, Floats], None]
    apply_actions: Callable[[Records, int, int, Doubles], bool]
    compute_rewards: Callable[[Records, float, Doubles, Doubles, Flags], None]


@cache
def compile_kernels() -> Kernels:
    """Return the compiled kernels, compiling them on first use."""
    states, doubles = pack_state(MatchState()), np.zeros(1)
    compiler = Compiler({}, "the environments")
    return Kernels(
        compiler.compile_entry_point(
            _write_observations, states, 0, 0, np.zeros((1, 1), np.float32)
        ),
        compiler.compile_entry_point(_apply_actions, states, 0, 0, np.zeros((1, 1))),
        compiler.compile_entry_point(
            _compute_rewards, states, 0.0, doubles, doubles, np.zeros((2, 1), bool)
        ),
    )
