"""The shipped teams, and the choice of the one that best fits a set-up."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..config.pitches import PITCHES
from ..gains import GAINS
from ..specs import Setup
from .team import Team, adapt_team, create_constant_team
from .team_file import read_team_file

_DATA_DIRECTORY = Path(__file__).with_name("data")
_TWO_ATTACKERS = 2  # an index into FORMATIONS
_VSSS = PITCHES["vsss-3v3"]
_CHAMPION_SETUPS = {
    **{name: PITCHES[name] for name in ("vsss-3v3", "vsss-5v5", "thesis-4v4", "firasim-3v3")},
    "round-3v3": _VSSS.replace_fields(robot=_VSSS.robot.replace_fields(shape="round", size_m=0.08)),
}


def create_skilled_team(setup: Setup) -> Team:
    """Return a team with the skills enabled, before any tuning or learning."""
    team = create_constant_team(
        setup, "compact", _TWO_ATTACKERS if setup.pitch.robots_per_side > 1 else 0
    )
    gains = {name: spec.skilled for name, spec in GAINS.items()}
    # The plays rely on the team's own placements, which only the league's rules allow.
    return replace(team, gains=gains | {"set_piece_switch": int(setup.pitch.rules == "vsss")})


def _compute_setup_distance(setup: Setup, other: Setup) -> float:
    """A kicker affects play most, then shape and motion, then team and pitch size."""
    return (
        3 * ((setup.robot.kick_m_s > 0) != (other.robot.kick_m_s > 0))
        + 2 * (setup.robot.shape != other.robot.shape)
        + 2 * (setup.robot.can_reverse != other.robot.can_reverse)
        + abs(math.log(setup.robot.get_acceleration_m_s2() / other.robot.get_acceleration_m_s2()))
        + abs(math.log(setup.robot.top_speed_m_s / other.robot.top_speed_m_s))
        + abs(setup.pitch.robots_per_side - other.pitch.robots_per_side) / 2
        + abs(math.log(setup.pitch.length_m / other.pitch.length_m))
    )


@cache
def _read_champion(name: str) -> Team:
    return read_team_file(_DATA_DIRECTORY / f"{name}.json")


def load_champion(setup: Setup) -> Team:
    """Return the champion of the nearest set-up. Its gains and features scale to `setup`."""
    nearest_name = min(
        _CHAMPION_SETUPS, key=lambda name: _compute_setup_distance(setup, _CHAMPION_SETUPS[name])
    )
    return adapt_team(_read_champion(nearest_name), setup)
