"""A built-in opponent's state."""

from ...host.specs import Setup
from ...robot.numeric.arrays import zeros
from ...robot.world import MAX_ROBOTS

NO_STRATEGY, IDLE, CHASERS, KEEPERLESS, POSITIONAL, UNIVECTOR = range(6)
STRATEGIES = {
    "idle": IDLE,
    "chasers": CHASERS,
    "keeperless": KEEPERLESS,
    "positional": POSITIONAL,
    "univector": UNIVECTOR,
}


class OpponentState:
    """A built-in opponent's strategy, geometry and latest commands. It becomes a numba record."""

    def __init__(self, setup: Setup) -> None:
        self.strategy = NO_STRATEGY
        self.half_length_m = setup.pitch.length_m / 2
        self.half_width_m = setup.pitch.width_m / 2
        self.half_goal_m = setup.pitch.goal_width_m / 2
        self.area_depth_m = setup.pitch.area_depth_m
        self.half_area_m = setup.pitch.area_width_m / 2
        # From a robot's centre to the ball's: the unit for close play.
        self.contact_m = setup.robot.size_m / 2 + setup.get_ball_contact_m()
        self.half_track_m = setup.robot.track_m / 2
        self.top_speed_m_s = setup.robot.top_speed_m_s
        self.has_kicker = int(setup.robot.kick_m_s > 0)
        self.can_reverse = int(setup.robot.can_reverse)
        self.is_unicycle = int(setup.robot.kinematics == "unicycle")
        self.left_permille = zeros(MAX_ROBOTS)
        self.right_permille = zeros(MAX_ROBOTS)
        self.kick_bits = 0
