"""The true state of the ball and robots, and their physical parameters.

Numba compiles `set_pose`, and the classes become records.
"""

from ...host.geometry import Pose
from ...host.prng import Prng
from ...host.specs import GRAVITY_M_S2, BallSpec, RobotSpec, Setup
from ...robot.controller import TICK_MS
from ...robot.world import BALL

TICK_S = TICK_MS / 1000
SUBSTEPS = 3
SUBSTEP_S = TICK_S / SUBSTEPS
DUTY_QUEUE_LENGTH = SUBSTEPS + 1  # covers the maximum dead time
SPHERE_INERTIA_RATIO = 0.4  # a solid sphere's moment of inertia, over its mass times radius squared


class RigidBody(Pose):
    """One object's pose, velocity, and the forces for the next substep."""

    def __init__(self, mass_kg: float = 0.0, diameter_m: float = 0.0) -> None:
        super().__init__()
        self.present = int(mass_kg > 0)
        self.mass_kg = mass_kg
        self.radius_m = diameter_m / 2
        self.vx_m_s = 0.0
        self.vy_m_s = 0.0
        self.spin_rad_s = 0.0
        self.force_x_n = 0.0
        self.force_y_n = 0.0
        self.torque_n_m = 0.0


def _compute_stiffness_n_s_m(spec: RobotSpec) -> float:
    """Return a wheel's force per m/s below its free speed. No speed overshoots in one substep."""
    mass_kg = spec.mass_kg
    if spec.kinematics == "differential":
        mass_kg = min(mass_kg, spec.get_inertia_kg_m2() / (spec.track_m / 2) ** 2)
    return min(spec.mass_kg / 2 / (spec.motor_lag_s + SUBSTEP_S / 2), mass_kg / 2 / SUBSTEP_S)


class DrivetrainModel:
    """One robot's motor and kicker parameters, and its current command."""

    def __init__(self, spec: RobotSpec, ball: BallSpec) -> None:
        self.half_track_m = spec.track_m / 2
        self.inertia_kg_m2 = spec.get_inertia_kg_m2()
        self.stiffness_n_s_m = _compute_stiffness_n_s_m(spec)
        self.traction_n = spec.grip * spec.mass_kg * GRAVITY_M_S2  # for the whole robot
        # Skids carry part of the weight. Their drag opposes acceleration, and adds to braking.
        shortfall_m_s2 = spec.grip * GRAVITY_M_S2 - spec.get_acceleration_m_s2()
        self.skid_drag_n = spec.mass_kg * shortfall_m_s2 / 2
        self.wheel_traction_n = (self.traction_n - self.skid_drag_n) / 2
        self.push_resistance_n = spec.push_resistance * self.traction_n
        self.has_static_friction = int(self.skid_drag_n > 0 or self.push_resistance_n > 0)
        # The robot's velocity after the last substep if it touched nothing.
        self.free_vx_m_s = 0.0
        self.free_vy_m_s = 0.0
        self.dead_band = spec.dead_band
        # Negative for a motor that is wired backwards.
        wheel_m_s = spec.get_full_duty_speed_m_s()
        self.left_top_m_s = wheel_m_s / spec.left_trim * (-1 if spec.left_reversed else 1)
        self.right_top_m_s = wheel_m_s / spec.right_trim * (-1 if spec.right_reversed else 1)
        self.top_speed_m_s = spec.top_speed_m_s
        self.can_reverse = int(spec.can_reverse)
        self.is_unicycle = int(spec.kinematics == "unicycle")
        self.stops_on_contact = int(spec.stops_on_contact)
        self.kick_m_s = spec.kick_m_s
        self.kick_reach_m = spec.get_kick_reach_m(ball)
        self.dead_substeps = min(round(spec.dead_time_s / SUBSTEP_S), SUBSTEPS)
        self.left_duty_permille = 0
        self.right_duty_permille = 0
        self.kick = 0
        # The commands of the latest substeps, newest first.
        self.left_duty_queue = [0] * DUTY_QUEUE_LENGTH
        self.right_duty_queue = [0] * DUTY_QUEUE_LENGTH


class BallModel:
    """The ball's parameters, and its rotation about horizontal axes, which pymunk lacks."""

    def __init__(self, spec: BallSpec) -> None:
        self.rolling_m_s2 = spec.slowing_m_s2
        self.sliding_m_s2 = spec.sliding_m_s2 or 0.0  # 0 for a ball that always rolls
        self.contact_friction = (spec.wall_friction + spec.robot_friction) / 2
        self.is_kinematic = int(spec.contact == "kinematic")
        self.deflection_rad = spec.deflection_rad
        self.rng = Prng()
        # The velocity at which it would roll without slipping.
        self.roll_x_m_s = 0.0
        self.roll_y_m_s = 0.0
        # Its velocity after the last substep if it touched nothing.
        self.free_vx_m_s = 0.0
        self.free_vy_m_s = 0.0


class Bodies:
    """Every slot's body, with the robots' drivetrains and the ball's model."""

    def __init__(self, setup: Setup) -> None:
        ball = RigidBody(setup.ball.mass_kg, setup.ball.diameter_m)
        self.slots = [*(RigidBody() for _ in range(BALL)), ball]  # home by id, then away by id
        self.drivetrains = [DrivetrainModel(setup.robot, setup.ball) for _ in range(BALL)]
        self.ball_model = BallModel(setup.ball)
        self.pose_is_dirty = 0


def add_robot(bodies: Bodies, slot: int, spec: RobotSpec, ball: BallSpec) -> None:
    """Create a robot with `spec`'s properties in `slot`. `ball` sets the default kick reach."""
    bodies.slots[slot] = RigidBody(spec.mass_kg, spec.size_m)
    bodies.drivetrains[slot] = DrivetrainModel(spec, ball)


def is_near_ball(bodies: Bodies, slot: int, reach_m: float) -> bool:
    """Return whether `slot` holds a robot whose centre is within `reach_m` of the ball's."""
    body, ball = bodies.slots[slot], bodies.slots[BALL]
    dx_m, dy_m = body.x_m - ball.x_m, body.y_m - ball.y_m
    return body.present == 1 and dx_m * dx_m + dy_m * dy_m < reach_m * reach_m


def set_pose(bodies: Bodies, slot: int, x_m: float, y_m: float, heading_rad: float) -> None:
    """Move the object in `slot` to a pose, at rest."""
    body = bodies.slots[slot]
    body.x_m = x_m
    body.y_m = y_m
    body.heading_rad = heading_rad
    body.vx_m_s = body.vy_m_s = body.spin_rad_s = 0.0
    if slot == BALL:
        bodies.ball_model.roll_x_m_s = bodies.ball_model.roll_y_m_s = 0.0
    bodies.pose_is_dirty = 1
