"""Plays the `policy` role. The speed cap, the slew limit and every stop apply afterwards.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.differential_drive import Drive
from ..numeric.arrays import zeros
from ..numeric.fixed_point import ONE, clamp
from ..playbook import MAX_LAYER_WIDTH, Playbook
from ..player import Player
from ..safety import compute_elapsed_ms
from ..world import World
from .inference import run_network
from .observation import INPUT_COUNT, Observer, update_observation

FORWARD = 0
TURN = 1
KICK = 2
OUTPUT_COUNT = 3


class PolicyState:
    """The network's latest inputs, and its working memory."""

    def __init__(self) -> None:
        self.observer = Observer()
        self.values = zeros(2 * MAX_LAYER_WIDTH)
        self.last_run_ms = -1
        # Added to the outputs: exploration in training, or an environment's action. 0 on a robot.
        self.output_offsets = zeros(OUTPUT_COUNT)


def play_policy(
    state: PolicyState,
    now_ms: int,
    player: Player,
    world: World,
    drive: Drive,
    chassis: Chassis,
    playbook: Playbook,
) -> None:
    """Set `drive`'s target motion and `player.kick` from the network."""
    observer = state.observer
    values = state.values
    offsets = state.output_offsets
    gap_ms = compute_elapsed_ms(state.last_run_ms, now_ms)
    state.last_run_ms = now_ms
    update_observation(observer, gap_ms, player, world, drive, chassis, playbook.pitch)
    for index in range(INPUT_COUNT):
        values[index] = observer.inputs[index]
    outputs = run_network(playbook.network, values)
    forward = clamp(values[outputs + FORWARD] + offsets[FORWARD], ONE)
    turn = clamp(values[outputs + TURN] + offsets[TURN], ONE)
    drive.target_forward_mm_s = ((forward * chassis.top_speed_mm_s) >> 10) * observer.forward_sign
    drive.target_turn_mm_s = ((turn * chassis.top_speed_mm_s) >> 10) * observer.y_sign
    player.kick = chassis.has_kicker if values[outputs + KICK] + offsets[KICK] > 0 else 0
