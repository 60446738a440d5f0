"""A starting arrangement of the ball and robots."""

from dataclasses import dataclass

from ..host.geometry import Place


@dataclass(frozen=True)
class Scene:
    """A start other than a kick-off, with home attacking +x."""

    ball: Place
    home: tuple[Place, ...] = ()
    away: tuple[Place, ...] = ()
    ball_velocity_m_s: tuple[float, float] = (0.0, 0.0)
    is_refereed: bool = False  # otherwise only goals stop play
