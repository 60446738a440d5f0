"""Recorded motor commands: their timing, their scale, and their averages over substeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...host.specs import RobotSpec, Setup
from ...host.teams.side_config import SideConfig
from ...robot.protocol.frame import PAYLOAD_OFFSET, TIMESTAMP_MASK, get_timestamp_ms
from ..physics.dynamics import SUBSTEP_S, TICK_S
from ..sensors.link_model import LinkModel

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

_PROMPT_QUANTILE = 0.95  # selects the packets that left as soon as their camera frame arrived
_TRACK_GAP_S = 10.0
_MAX_LOST = 100  # frames between two status reports


@dataclass
class SideCommands:
    """One side's commands. Each is timed as if the link and the motors had no delay."""

    config: SideConfig
    setup: Setup  # of the recording
    times_s: FloatArray
    values: FloatArray  # by time and robot id: left_permille, right_permille and kick
    is_simulated: bool
    may_be_capped: bool  # the robots may have applied a cap that `values` lack
    is_known_uncapped: bool
    packet_count: int  # counted for each robot, and only where losses were recorded
    lost_packet_count: int


def _measure_radio_delay_s(setup: Setup, version: int, messages: Sequence[Any]) -> float:
    """Return the simulated radio's delay. A simulator records a packet when it arrives."""
    ages_ms = [
        (message.now_ms - get_timestamp_ms(bytearray(message.radio), 0)) & TIMESTAMP_MASK
        for message in messages
        if len(message.radio) > PAYLOAD_OFFSET
    ]
    if version < 2 or not ages_ms:  # the frames of version 1 have no timestamp
        return LinkModel(setup.link).radio_delay_ticks * TICK_S
    return round(float(np.median(ages_ms)) / 1000 / TICK_S) * TICK_S


def _count_packets(
    messages: Sequence[Any], robot_count: int, is_simulated: bool
) -> tuple[int, int]:
    """Return how many packets were sent and lost, summed over the robots."""
    if is_simulated:
        masks = [
            ~message.heard_bits & ((1 << robot_count) - 1) for message in messages if message.radio
        ]
        return len(masks) * robot_count, sum(mask.bit_count() for mask in masks)
    sent_count = lost_count = 0
    for previous, message in pairwise(messages):
        for robot_id, total in message.lost_frames.items():
            # A robot's counter falls when it restarts or wraps, and jumps after a disconnection.
            if 0 <= (increase := total - previous.lost_frames.get(robot_id, math.inf)) < _MAX_LOST:
                sent_count, lost_count = sent_count + 1, lost_count + increase
    return sent_count, lost_count


def decode_side_commands(
    setup: Setup,
    config: SideConfig,
    version: int,
    is_simulated: bool,
    entries: Sequence[tuple[float, Any]],
    origin_s: float,
) -> SideCommands:
    """Decode (latest frame's time, /commands message) `entries`, with times from `origin_s`."""
    messages, robot_count = [message for _, message in entries], len(config.robots)
    times_s = np.maximum.accumulate([message.now_ms / 1000 for message in messages])
    frame_times_s = np.array([time_s for time_s, _ in entries]) - origin_s
    times_s += np.quantile(frame_times_s - times_s, _PROMPT_QUANTILE)
    values = np.zeros((len(messages), robot_count, 3))
    for row, message in zip(values, messages, strict=True):
        columns = message.left_permille, message.right_permille, message.kick
        commands = list(zip(*columns, strict=False))[:robot_count]
        row[: len(commands)] = np.reshape(commands, (-1, 3))

    if is_simulated:
        times_s -= _measure_radio_delay_s(setup, version, messages)
    is_flashed = config.is_wired and not is_simulated
    # Version 1 recorded no caps, and commands as if there were none.
    may_be_capped = version < 2 and is_flashed and not all(r.full_speed for r in config.robots)
    limits = enumerate(zip(config.speed_caps_mm_s, config.robots, strict=False))
    has_reported_cap = any(message.speed_caps_mm_s for message in messages)
    is_known_uncapped = not (may_be_capped or has_reported_cap) and all(
        cap_mm_s >= round(1000 * robot.top_speed_m_s) or messages[-1].uncapped_bits >> robot_id & 1
        for robot_id, (cap_mm_s, robot) in limits
    )
    return SideCommands(
        config,
        setup,
        times_s,
        np.clip(values, -1000, 1000),
        is_simulated,
        may_be_capped,
        is_known_uncapped,
        *_count_packets(messages, robot_count, is_simulated),
    )


def compute_wheel_speeds(duty_permille: FloatArray, robot: RobotSpec) -> FloatArray:
    """Return the free speeds in m/s of `robot`'s wheels, for rows of (left, right) duty."""
    levels = np.maximum(np.abs(duty_permille) / 1000 - robot.dead_band, 0) / (1 - robot.dead_band)
    top_speeds_m_s = robot.get_full_duty_speed_m_s() / np.array([robot.left_trim, robot.right_trim])
    polarities = np.where([robot.left_reversed, robot.right_reversed], -1, 1)
    speeds_m_s: FloatArray = np.sign(duty_permille) * levels * top_speeds_m_s * polarities
    return speeds_m_s


def convert_duty(duty_permille: FloatArray, source: RobotSpec, target: RobotSpec) -> FloatArray:
    """Return the duty that moves an untrimmed `target` as `duty_permille` moves `source`.

    Duty inside the dead band is scaled with it, because the true dead band may be narrower.
    """
    levels = np.abs(compute_wheel_speeds(duty_permille, source)) / target.get_full_duty_speed_m_s()
    dead_fractions = np.minimum(np.abs(duty_permille) / 1000 / max(source.dead_band, 1e-9), 1)
    magnitudes = dead_fractions * target.dead_band + levels * (1 - target.dead_band)
    polarities = np.where([source.left_reversed, source.right_reversed], -1, 1)
    converted: FloatArray = 1000 * magnitudes * np.sign(duty_permille) * polarities
    return converted


class CommandTrack:
    """Every robot's commands in every clip, placed end to end on one time axis."""

    def __init__(self) -> None:
        self._times_s, self._integrals = np.array([-_TRACK_GAP_S, 0.0]), np.zeros((2, 3))

    def append_commands(self, times_s: FloatArray, values: FloatArray) -> float:
        """Add `values`, each held from its time until the next. Return their offset on the axis."""
        offset_s = float(self._times_s[-1] + _TRACK_GAP_S - times_s[0])
        durations_s = np.diff(times_s, append=times_s[-1] + TICK_S)
        integrals = np.cumsum(np.r_[np.zeros((1, 3)), values * durations_s[:, None]], axis=0)
        self._times_s = np.r_[self._times_s, times_s + offset_s, times_s[-1] + offset_s + TICK_S]
        self._integrals = np.r_[self._integrals, self._integrals[-1] + integrals]
        return offset_s

    def compute_substep_means(self, starts_s: FloatArray, substep_count: int) -> FloatArray:
        """Return the mean command in each substep from `starts_s`, which is 0 where that is NaN.

        Unlike a sample, a mean is continuous in the delay, so that the delay can be fitted.
        """
        starts_s = np.nan_to_num(starts_s, nan=-2 * _TRACK_GAP_S)
        edges_s = starts_s[..., None] + SUBSTEP_S * np.arange(substep_count + 1)
        integrals = [np.interp(edges_s, self._times_s, column) for column in self._integrals.T]
        return np.diff(np.stack(integrals, axis=-1), axis=-2) / SUBSTEP_S
