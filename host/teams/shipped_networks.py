"""The team `neural`: the shipped network that was trained for a set-up."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from ..config.pitches import FIRASIM_3V3, PITCHES
from ..errors import FieldsideError
from ..specs import PitchSpec, RobotSpec, Setup
from .team import Team, adapt_team
from .team_file import read_team_file

DATA_DIRECTORY = Path(__file__).with_name("data")
NETWORK_SETUP_NAMES = ("vsss-3v3", "firasim-3v3")
# The largest ratio between a set-up's value and the one that a network was trained for.
_MAX_PITCH_RATIO = 1.05
_MAX_SIZE_RATIO = 1.15
_MAX_SPEED_RATIO = 1.35
_MAX_ACCELERATION_RATIO = 2

_read_cached_team = cache(read_team_file)


def _is_within_ratio(first: float, second: float, max_ratio: float) -> bool:
    return max(first, second) <= max_ratio * min(first, second)


def _is_similar_pitch(pitch: PitchSpec, other: PitchSpec) -> bool:
    return pitch.robots_per_side == other.robots_per_side and all(
        _is_within_ratio(getattr(pitch, name), getattr(other, name), _MAX_PITCH_RATIO)
        for name in ("length_m", "width_m", "goal_width_m")
    )


def _is_similar_robot(robot: RobotSpec, other: RobotSpec) -> bool:
    return (
        (robot.shape, robot.can_reverse, robot.kinematics, robot.kick_m_s > 0)
        == (other.shape, other.can_reverse, other.kinematics, other.kick_m_s > 0)
        and _is_within_ratio(robot.size_m, other.size_m, _MAX_SIZE_RATIO)
        and _is_within_ratio(robot.top_speed_m_s, other.top_speed_m_s, _MAX_SPEED_RATIO)
        and _is_within_ratio(
            robot.get_acceleration_m_s2(), other.get_acceleration_m_s2(), _MAX_ACCELERATION_RATIO
        )
    )


def _format_training_hint(setup: Setup) -> str:
    # --pitch would override a [pitch] section that changes the dimensions.
    is_built_in = any(setup.pitch == other.pitch for other in PITCHES.values())
    pitch_option = f" --pitch {setup.pitch.name}" if is_built_in else ""
    has_firasim_robots = _is_similar_robot(setup.robot, FIRASIM_3V3.robot)
    settings = "FIRASim's [robot] and [ball] in" if has_firasim_robots else "the same"
    return (
        f"with {settings} settings, run: "
        f"fieldside train --method ppo{pitch_option} --out my-neural.json"
    )


def load_shipped_network(setup: Setup) -> Team:
    """Return the network team for `setup`, or raise FieldsideError with the training command."""
    names = [
        name for name in NETWORK_SETUP_NAMES if _is_similar_pitch(setup.pitch, PITCHES[name].pitch)
    ]
    robots = list(map(setup.get_robot, range(setup.pitch.robots_per_side)))
    for name in names:
        if all(_is_similar_robot(robot, PITCHES[name].robot) for robot in robots):
            team = _read_cached_team(DATA_DIRECTORY / f"neural-{name}.json")
            return replace(adapt_team(team, setup), ppo_state=None)
    cause = "these robots" if names else "this pitch and team size"
    raise FieldsideError(
        f"no shipped network was trained for {cause}; {_format_training_hint(setup)}"
    )
