"""One robot's identity, dimensions and motor calibration.

Compiled by numba and the transpiler.
"""


class Motor:
    """One motor's calibration."""

    def __init__(self) -> None:
        self.dead_band_permille = 0  # the duty at which the wheel starts to turn
        self.trim_permille = 1000
        self.polarity = 1


class Chassis:
    """One robot's fixed settings. Users' roles read these fields by name."""

    def __init__(self) -> None:
        self.robot_id = 0
        self.team_seed = 0
        self.radius_mm = 0
        self.track_mm = 1
        self.top_speed_mm_s = 1
        self.speed_cap_mm_s = 0
        self.slew_mm_s2 = 0
        self.motor_lag_ms = 0
        # What the tyres allow, or 0 if only the slew limit applies. A turn is a wheel's speed.
        self.acceleration_mm_s2 = 0
        self.turn_acceleration_mm_s2 = 0
        self.turn_cost_q10 = 0  # forward acceleration lost for a unit of turn acceleration
        self.can_reverse = 1
        self.is_unicycle = 0
        self.has_kicker = 0
        self.is_round = 0
        self.is_wired = 1  # enables the motion check; 0 in an external simulator
        self.encoder_pulses_per_m = 0  # 0 without encoders
        self.left = Motor()
        self.right = Motor()
