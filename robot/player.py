"""A robot's predicted state during a tick, and its role's outputs.

Compiled by numba and the transpiler.
"""

from .numeric.arrays import zeros

FORCE_X = 0
FORCE_Y = 1
POTENTIAL = 2


class Player:
    """A role's inputs, state and outputs. Users' roles use these fields by name."""

    def __init__(self) -> None:
        # Inputs, predicted for the current time.
        self.x_mm = 0
        self.y_mm = 0
        self.heading = 0
        self.ball_x_mm = 0
        self.ball_y_mm = 0
        self.low_x_mm = 0  # the bounds for its centre
        self.high_x_mm = 0
        self.low_y_mm = 0
        self.high_y_mm = 0
        self.step_ms = 0
        self.restart_ms = 0  # since play started; it stops at 60000
        # The skills' state.
        self.set_piece = 0  # the robot's part in the current restart
        self.set_piece_aim = 0
        self.set_piece_offset_mm = 0  # of the ball from the taker's line
        self.set_piece_x_mm = 0  # where the ball started
        self.set_piece_y_mm = 0
        self.ball_speed_mm_s = 0
        self.intercept_x_mm = 0  # where the ball is expected
        self.intercept_y_mm = 0
        self.aim_slack = 0
        self.haste = 0  # 1024 when an opponent is as near the ball as this robot
        self.slow_ms = 0  # how long the ball has been slow
        self.stalled_ms = 0  # how long it has been slow at this robot's side
        self.spin_way = 0
        self.spin_cycle_ms = 0  # the remainder of a spin kick and its cooldown
        # Free for use by a user's role.
        self.own_state = 0
        self.own_timer_ms = 0
        # Set by the role.
        self.field = zeros(3)  # the sum of the fields here: FORCE_X, FORCE_Y and POTENTIAL
        self.speed_mm_s = 0  # along the force; at 0 the robot only turns to face it
        self.nose_first = 0  # otherwise it reverses when that needs less turning
        self.spin = 0  # 1 or -1 ignores the force and spins, anticlockwise or clockwise
        self.kick = 0
        self.fault_code = 0  # non-zero after a failed check in a user's role; under 2^16
        self.fault_value = 0  # the value that failed it
