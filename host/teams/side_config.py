"""The configuration of one side in a match."""

from dataclasses import dataclass

from ..specs import RobotSpec
from .team import Team


@dataclass(frozen=True)
class SideConfig:
    """What is needed to build one side's controllers. Colour 0 is blue and 1 is yellow."""

    name: str
    team: Team | None  # None for a sparring opponent
    colour: int
    team_number: int
    robots: tuple[RobotSpec, ...]
    is_wired: bool = True
    speed_caps_mm_s: tuple[int, ...] = ()  # by robot id; empty if no robot is capped
