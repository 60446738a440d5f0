"""The state of play in the latest frame.

The origin is the centre spot and this team always attacks +x: the host mirrors the pitch. Compiled
by numba and the transpiler.
"""

from .numeric.arrays import zeros

MAX_ROBOTS = 5

# Slots in the position arrays: our robots by id, then theirs, then the ball.
FIRST_OPPONENT = 5
BALL = 10
SLOTS = 11

# The same slots as bits of `World.seen`.
MATES = 0x01F
OPPONENTS = 0x3E0
BALL_SEEN = 0x400

HALT = 0
PLACE = 1
PLAY = 2

PLAY_ON = 0
KICK_OFF = 1
PENALTY = 2
GOAL_KICK = 3
FREE_BALL = 4
FREE_KICK = 5

ATTACKER = 0
DEFENDER = 1
SUPPORTER = 2
GOALKEEPER = 3
ROLE_COUNT = 4
CHOOSE_OWN_ROLE = 15  # codes from ROLE_COUNT to here are users' roles
POLICY_ROLE = 16  # rejected unless the playbook has a network


class World:
    """Positions by slot, and headings and roles by id. Users' roles read these fields by name."""

    def __init__(self) -> None:
        self.seen = 0
        self.x_mm = zeros(SLOTS)
        self.y_mm = zeros(SLOTS)
        self.heading = zeros(MAX_ROBOTS)
        self.role = zeros(MAX_ROBOTS)
        self.ball_vx_mm_s = 0
        self.ball_vy_mm_s = 0
        # The restart that is being set up, or that began the current play.
        self.restart_type = PLAY_ON
        self.restart_is_ours = 0
