"""The table of the gains that robot/playbook.py declares, with their validation and scaling."""

from collections.abc import Mapping
from typing import NamedTuple

from ..robot import playbook
from .errors import suggest_choice
from .specs import Setup

# The set-up in which a gain has its stored value.
_REFERENCE_CROSSING_S = 1.25  # the VSSS pitch's length at top speed
_REFERENCE_PITCH_M = 2.74  # the thesis's
_REFERENCE_CONTACT_M = 0.08  # the thesis's distance between the centres of a robot and its ball

CONDITION_DESCRIPTIONS = {
    playbook.UNTUNED: "never tuned",
    playbook.BASIC: "striker_switch is 0",
    playbook.SKILLS: "striker_switch or keeper_switch is 1",
    playbook.KICKER: "kicker",
    playbook.SQUARE: "square robots",
    playbook.TEAM: "more than one robot",
    playbook.SOLO: "one robot",
    playbook.AREA: "goal areas",
}


class GainSpec(NamedTuple):
    """One gain's declaration."""

    default: int
    minimum: int
    maximum: int
    scaling: str  # "none", "pitch length", "robot and ball size" or "crossing time"
    description: str
    conditions: int  # a mask of the keys of CONDITION_DESCRIPTIONS
    skilled: int  # the `skilled` team's value


class _GainCollector(playbook.Gains):
    def __init__(self) -> None:
        self._specs: list[GainSpec] = []
        super().__init__()

    def _declare_gain(
        self,
        default: int,
        kind: tuple[int, int, str],
        description: str,
        conditions: int = 0,
        skilled: int | None = None,
    ) -> int:
        skilled = default if skilled is None else skilled
        self._specs.append(GainSpec(default, *kind, description, conditions, skilled))
        return default


DEFAULT_GAINS: Mapping[str, int] = vars(playbook.Gains())
GAINS = dict(zip(DEFAULT_GAINS, _GainCollector()._specs, strict=True))


def get_gain_range(name: str) -> tuple[int, int]:
    """Return a gain's inclusive minimum and maximum."""
    return GAINS[name].minimum, GAINS[name].maximum


def validate_gains(gains: Mapping[str, int]) -> dict[str, int]:
    """Return `gains` with defaults for omitted names. Raise ValueError for an invalid entry."""
    for name, value in gains.items():
        if name not in GAINS:
            raise ValueError(f"unknown gain {name!r}; {suggest_choice(name, GAINS)}")
        minimum, maximum = get_gain_range(name)
        if not isinstance(value, int) or not minimum <= value <= maximum:
            raise ValueError(f"{name} = {value} is outside {minimum} to {maximum}")
    return {**DEFAULT_GAINS, **gains}


def scale_gain(name: str, value: int, setup: Setup) -> int:
    """Scale a gain's stored `value` to `setup`."""
    spec = GAINS[name]
    match spec.scaling:
        case "crossing time":
            crossing_s = setup.pitch.length_m / setup.robot.top_speed_m_s
            return min(round(value * crossing_s / _REFERENCE_CROSSING_S), spec.maximum)
        case "pitch length":
            factor = setup.pitch.length_m / _REFERENCE_PITCH_M
        case "robot and ball size":
            factor = (setup.robot.size_m / 2 + setup.get_ball_contact_m()) / _REFERENCE_CONTACT_M
        case _:
            return value
    return max(round(value * factor), spec.minimum)


def get_active_gains(gains: Mapping[str, int], setup: Setup) -> tuple[str, ...]:
    """Return the names of the gains that affect play. Tuning would only make the others drift."""
    conditions = {
        playbook.BASIC: not gains["striker_switch"],
        playbook.SKILLS: gains["striker_switch"] or gains["keeper_switch"],
        playbook.KICKER: setup.robot.kick_m_s > 0,
        playbook.SQUARE: setup.robot.shape == "square",
        playbook.TEAM: setup.pitch.robots_per_side > 1,
        playbook.SOLO: setup.pitch.robots_per_side == 1,
        playbook.AREA: setup.pitch.area_depth_m > 0,
    }
    satisfied = sum(bit for bit, is_satisfied in conditions.items() if is_satisfied)
    return tuple(name for name, spec in GAINS.items() if not spec.conditions & ~satisfied)
