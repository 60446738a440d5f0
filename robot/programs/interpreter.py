"""Runs an evolved program: a binary tree in prefix order, which the host has validated.

Every jump is forwards, so a run visits each node at most once. The leaves only choose: the last
turn and the last move reached are then made together. Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..numeric.arrays import zeros
from ..opcodes import BOTH, TURN_TO_BALL, WAIT
from ..playbook import MAX_PROGRAM_DEPTH, MAX_PROGRAM_NODES, Playbook
from ..policy.player_order import compute_ball_distance
from ..world import World
from .conditions import evaluate_condition


class InterpreterState:
    """The branch stack, and the results of the last run."""

    def __init__(self) -> None:
        self.branch_stack = zeros(MAX_PROGRAM_DEPTH)  # the second branches of the open BOTH nodes
        # The results.
        self.leader = 0
        self.turn = 0
        self.move = WAIT


def _select_leader(world: World, robot_id: int, playbook: Playbook) -> int:
    """Return the id in a pair that is nearer the ball.

    Both evaluate conditions for it, so both reach the same leaves.
    """
    if not playbook.programs.are_paired or robot_id == 0:
        return robot_id
    first = (robot_id - 1) | 1
    if ((world.seen >> first) & 3) != 3:
        return robot_id
    return (
        first
        if compute_ball_distance(world, first) <= compute_ball_distance(world, first + 1)
        else first + 1
    )


def run_program(
    state: InterpreterState, world: World, chassis: Chassis, playbook: Playbook
) -> None:
    """Run this robot's program, and write `state.leader`, `turn` and `move`."""
    programs = playbook.programs
    robot_id = chassis.robot_id
    start = MAX_PROGRAM_NODES * (
        ((robot_id + 1) >> 1 if programs.are_paired else robot_id) % programs.count
    )
    leader = state.leader = _select_leader(world, robot_id, playbook)
    state.turn = 0
    state.move = WAIT
    index = depth = evaluated_bits = true_bits = 0
    while True:
        opcode = programs.opcodes[start + index]
        if opcode >= TURN_TO_BALL:
            if opcode < WAIT:
                state.turn = opcode
            else:
                state.move = opcode
            if depth == 0:
                return
            depth -= 1
            index = state.branch_stack[depth]
        elif opcode == BOTH:
            state.branch_stack[depth] = programs.second_branches[start + index]
            depth += 1
            index += 1
        else:
            if not ((evaluated_bits >> opcode) & 1):
                evaluated_bits |= 1 << opcode
                if evaluate_condition(opcode, world, leader, chassis, playbook.pitch):
                    true_bits |= 1 << opcode
            index = (
                index + 1 if (true_bits >> opcode) & 1 else programs.second_branches[start + index]
            )
