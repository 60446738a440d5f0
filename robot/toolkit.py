"""All that a user's own role may import. See docs/own-roles.md."""

from .behaviours.positioning import go_to, skirt_ball
from .behaviours.role_dispatch import play_as
from .chassis import Chassis
from .control.potential_fields import add_force, add_gaussians, attraction, repulsion, set_force
from .numeric.fixed_point import (
    HALF_TURN,
    ONE,
    QUARTER_TURN,
    TURN,
    bearing,
    clamp,
    cos,
    gaussian,
    length,
    sin,
    wrap,
)
from .playbook import Playbook
from .player import Player
from .world import (
    ATTACKER,
    BALL,
    DEFENDER,
    FIRST_OPPONENT,
    FREE_BALL,
    FREE_KICK,
    GOAL_KICK,
    GOALKEEPER,
    KICK_OFF,
    MATES,
    MAX_ROBOTS,
    OPPONENTS,
    PENALTY,
    SUPPORTER,
    World,
)

__all__ = [
    "ATTACKER",
    "BALL",
    "DEFENDER",
    "FIRST_OPPONENT",
    "FREE_BALL",
    "FREE_KICK",
    "GOALKEEPER",
    "GOAL_KICK",
    "HALF_TURN",
    "KICK_OFF",
    "MATES",
    "MAX_ROBOTS",
    "ONE",
    "OPPONENTS",
    "PENALTY",
    "QUARTER_TURN",
    "SUPPORTER",
    "TURN",
    "Chassis",
    "Playbook",
    "Player",
    "World",
    "add_force",
    "add_gaussians",
    "attraction",
    "bearing",
    "clamp",
    "cos",
    "gaussian",
    "go_to",
    "length",
    "play_as",
    "repulsion",
    "set_force",
    "sin",
    "skirt_ball",
    "wrap",
]
