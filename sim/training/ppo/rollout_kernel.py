"""Plays a match with exploration, and records what PPO needs. Numba compiles this module.

A step is a few ticks with the same exploration noise. The network itself runs at every tick, as
it does on a robot.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.behaviours.role_dispatch import play_role
from ....robot.control.differential_drive import update_target_motion
from ....robot.controller import TICK_MS, Controller
from ....robot.network.observation import INPUT_COUNT
from ....robot.network.policy_role import FORWARD, KICK, OUTPUT_COUNT, TURN
from ....robot.numeric.fixed_point import ONE
from ....robot.world import BALL, KICK_OFF, MAX_ROBOTS, PENALTY, POLICY_ROLE
from ...match.loop import PLAYING, MatchState, SideState
from ...physics.dynamics import TICK_S, RigidBody

Floats = NDArray[np.float32]

# In goals.
_PENALTY_REWARD = 0.6
_TERRITORY_REWARD = 0.2  # for moving the ball from the centre to their goal line
_JITTER_COST = 0.0006  # for a robot's wheels changing by their top speed
_RAMMING_COST = 0.02  # for a robot commanding top speed into a wall for a second

_BALL_FEATURES = 7
_ROBOT_FEATURES = 8


class Rollout(NamedTuple):
    """Arrays by step, and then by robot id. `states` has one more step, for the final value."""

    noise: Floats  # an input: each output's exploration, with 1 for top speed
    observations: NDArray[np.int16]
    is_active: Floats  # 0 where a set piece, a back-off or a stop replaced the network
    labels: Floats  # the teacher's outputs, while cloning
    states: Floats  # the true state, which only the critic sees
    rewards: Floats
    is_terminal: Floats


def count_state_features(robot_count: int) -> int:
    """Return the width of `Rollout.states`."""
    return _BALL_FEATURES + 2 * robot_count * _ROBOT_FEATURES


def _compute_ball_distance_m2(body: RigidBody, ball: RigidBody) -> float:
    return (body.x_m - ball.x_m) * (body.x_m - ball.x_m) + (body.y_m - ball.y_m) * (
        body.y_m - ball.y_m
    )


def _write_state(state: MatchState, row: Floats) -> None:
    """Write the ball, and each side by distance from it, mirrored so that the ball is at +y."""
    slots, referee = state.bodies.slots, state.referee
    ball = slots[BALL]
    mirror = 1.0 if ball.y_m >= 0 else -1.0
    per_m = 1 / referee.half_length_m
    per_m_s = 1000 / state.sides[0].controllers[0].chassis.top_speed_mm_s
    row[0], row[1] = ball.x_m * per_m, ball.y_m * per_m * mirror
    row[2], row[3] = 2 * ball.vx_m_s * per_m_s, 2 * ball.vy_m_s * per_m_s * mirror
    row[4] = referee.stalled_ms / referee.stall_limit_ms
    row[5], row[6] = min(referee.crowded_ms[0], 1), min(referee.crowded_ms[1], 1)
    robot_count = state.sides[0].robot_count
    for team in range(2):
        for slot in range(team * MAX_ROBOTS, team * MAX_ROBOTS + robot_count):
            body, rank = slots[slot], 0
            distance_m2 = _compute_ball_distance_m2(body, ball)
            for other in range(team * MAX_ROBOTS, team * MAX_ROBOTS + robot_count):
                rank += _compute_ball_distance_m2(slots[other], ball) < distance_m2
            index = _BALL_FEATURES + (team * robot_count + rank) * _ROBOT_FEATURES
            to_x_m, to_y_m = body.x_m - ball.x_m, (body.y_m - ball.y_m) * mirror
            closeness = 4 * body.radius_m / (distance_m2 + body.radius_m * body.radius_m)
            row[index], row[index + 1] = to_x_m * per_m, to_y_m * per_m
            row[index + 2], row[index + 3] = to_x_m * closeness, to_y_m * closeness
            row[index + 4] = 2 * body.vx_m_s * per_m_s
            row[index + 5] = 2 * body.vy_m_s * per_m_s * mirror
            chassis = state.sides[0].controllers[0].chassis
            symmetry = 2 if chassis.can_reverse and not chassis.has_kicker else 1
            row[index + 6] = math.cos(symmetry * body.heading_rad)
            row[index + 7] = math.sin(symmetry * body.heading_rad) * mirror


def _write_label(side: SideState, controller: Controller, label: Floats) -> None:
    """Write what the robot would do in the role that the coach would otherwise give it."""
    world, chassis, drive = controller.world, controller.chassis, controller.drive
    player, observer = controller.player, controller.policy_state.observer
    for robot_id in range(MAX_ROBOTS):
        world.role[robot_id] = side.coach.choice.roles[robot_id]
    player.kick = 0
    play_role(world.role[chassis.robot_id], player, world, chassis, side.playbook)
    update_target_motion(drive, player, chassis, side.playbook)
    for robot_id in range(MAX_ROBOTS):
        world.role[robot_id] = POLICY_ROLE
    label[FORWARD] = drive.target_forward_mm_s * observer.forward_sign / chassis.top_speed_mm_s
    label[TURN] = drive.target_turn_mm_s * observer.y_sign / chassis.top_speed_mm_s
    label[KICK] = 0.5 if player.kick else -0.3


def _record_robots(state: MatchState, rollout: Rollout, step: int, is_cloning: bool) -> None:
    side = state.sides[0]
    for robot_id in range(side.robot_count):
        controller = side.controllers[robot_id]
        policy_state = controller.policy_state
        if policy_state.last_run_ms == (state.ticks - 1) * TICK_MS:
            rollout.is_active[step, robot_id] = 1
            for index in range(INPUT_COUNT):
                rollout.observations[step, robot_id, index] = policy_state.observer.inputs[index]
            if is_cloning:
                _write_label(side, controller, rollout.labels[step, robot_id])


def _compute_ramming(state: MatchState, robot_id: int) -> float:
    """Return the commanded speed into a wall that the robot touches, in mm/s."""
    body, referee = state.bodies.slots[robot_id], state.referee
    speed_mm_s = state.sides[0].controllers[robot_id].drive.forward_mm_s
    reach_m, ramming_mm_s = 1.2 * body.radius_m, 0.0
    if abs(body.y_m) > referee.half_width_m - reach_m:
        ramming_mm_s = speed_mm_s * math.sin(body.heading_rad) * math.copysign(1, body.y_m)
    is_beside_goal = abs(body.y_m) > referee.half_goal_m - body.radius_m
    if abs(body.x_m) > referee.half_length_m - reach_m and is_beside_goal:
        into_end_mm_s = speed_mm_s * math.cos(body.heading_rad) * math.copysign(1, body.x_m)
        ramming_mm_s = max(ramming_mm_s, into_end_mm_s)
    return max(ramming_mm_s, 0.0)


def _compute_motor_cost(state: MatchState, wheels_mm_s: Floats) -> float:
    """Return this tick's cost of jitter and ramming, and update each robot's last command."""
    side, cost = state.sides[0], 0.0
    for robot_id in range(side.robot_count):
        drive = side.controllers[robot_id].drive
        # The mean change of the two wheels is the larger of these two changes.
        change_mm_s = max(
            abs(drive.forward_mm_s - wheels_mm_s[robot_id, 0]),
            abs(drive.turn_mm_s - wheels_mm_s[robot_id, 1]),
        )
        wheels_mm_s[robot_id, 0], wheels_mm_s[robot_id, 1] = drive.forward_mm_s, drive.turn_mm_s
        cost += _JITTER_COST * change_mm_s + _RAMMING_COST * TICK_S * _compute_ramming(
            state, robot_id
        )
    return cost / side.controllers[0].chassis.top_speed_mm_s


def _compute_restart_reward(state: MatchState) -> float:
    """Return the reward for the referee's latest call. A kick-off follows a goal."""
    sign = 1.0 if state.referee.taker == 0 else -1.0
    if state.referee.restart.restart_type == KICK_OFF:
        return -sign
    return sign * _PENALTY_REWARD if state.referee.restart.restart_type == PENALTY else 0.0


def run_rollout(
    loop: Callable[..., None],
    states: Any,
    space: Any,
    memory: Any,
    rollout: Rollout,
    wheels_mm_s: Floats,
    ticks_per_step: int,
    is_cloning: bool,
) -> None:
    """Fill the zeroed `rollout`. `wheels_mm_s` is working memory: two numbers for each robot."""
    state = states[0]
    ball, controllers = state.bodies.slots[BALL], state.sides[0].controllers
    for step in range(len(rollout.rewards) + 1):
        while state.phase != PLAYING:
            loop(states, space, memory, 0, 2)
        _write_state(state, rollout.states[step])
        if step == len(rollout.rewards):
            return
        for robot_id in range(state.sides[0].robot_count):
            for output in range(OUTPUT_COUNT):
                offset = int(ONE * rollout.noise[step, robot_id, output])
                controllers[robot_id].policy_state.output_offsets[output] = offset
        for tick in range(ticks_per_step):
            start_x_m = ball.x_m
            loop(states, space, memory, 0, 2)
            if tick == 0:
                _record_robots(state, rollout, step, is_cloning)
            rollout.rewards[step] -= _compute_motor_cost(state, wheels_mm_s)
            if state.phase != PLAYING:
                reward = _compute_restart_reward(state)
                rollout.rewards[step] += reward
                rollout.is_terminal[step] = reward != 0
                break
            travel = (ball.x_m - start_x_m) / state.referee.half_length_m
            rollout.rewards[step] += _TERRITORY_REWARD * travel
