"""The forces on the ball from the floor, from kickers and from kinematic touches.

Numba compiles this module.
"""

import math

from ...host.prng import sample_uniform
from ...robot.world import BALL
from .dynamics import SPHERE_INERTIA_RATIO, SUBSTEP_S, BallModel, Bodies, RigidBody

_MAX_SPEED_M_S = 4.0
_SPIN_DECAY_S = 0.1
# The change in surface speed for a unit change in speed, by friction.
_ROLL_PER_IMPULSE = 1 / SPHERE_INERTIA_RATIO
_MIN_CONTACT_M_S = 1e-6


def set_next_velocity(body: RigidBody, vx_m_s: float, vy_m_s: float) -> None:
    """Set the force that gives `body` this velocity after the next substep."""
    body.force_x_n = body.mass_kg * (vx_m_s - body.vx_m_s) / SUBSTEP_S
    body.force_y_n = body.mass_kg * (vy_m_s - body.vy_m_s) / SUBSTEP_S


def launch_ball(ball: RigidBody, model: BallModel, vx_m_s: float, vy_m_s: float) -> None:
    """Send the ball off at this velocity, turned anticlockwise by a random deflection."""
    if model.deflection_rad > 0:
        angle_rad = model.deflection_rad * sample_uniform(model.rng)
        cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
        vx_m_s, vy_m_s = vx_m_s * cosine - vy_m_s * sine, vx_m_s * sine + vy_m_s * cosine
    set_next_velocity(ball, vx_m_s, vy_m_s)


def _apply_contact_friction(ball: RigidBody, model: BallModel) -> None:
    """Slow the ball's roll along the last substep's contact impulse, if it had one."""
    impulse_x_m_s = ball.vx_m_s - model.free_vx_m_s
    impulse_y_m_s = ball.vy_m_s - model.free_vy_m_s
    impulse_m_s = math.sqrt(impulse_x_m_s * impulse_x_m_s + impulse_y_m_s * impulse_y_m_s)
    if impulse_m_s < _MIN_CONTACT_M_S:
        return
    roll_m_s = (model.roll_x_m_s * impulse_x_m_s + model.roll_y_m_s * impulse_y_m_s) / impulse_m_s
    # Friction acts until the ball rolls up or down the obstacle without slipping.
    limit_m_s = model.contact_friction * impulse_m_s
    loss_m_s = _ROLL_PER_IMPULSE * min(
        max(roll_m_s / (1 + _ROLL_PER_IMPULSE), -limit_m_s), limit_m_s
    )
    model.roll_x_m_s -= loss_m_s * impulse_x_m_s / impulse_m_s
    model.roll_y_m_s -= loss_m_s * impulse_y_m_s / impulse_m_s


def _add_sliding_force(ball: RigidBody, model: BallModel) -> None:
    """Add the floor's friction, which brings the ball's velocity and its roll together."""
    _apply_contact_friction(ball, model)
    slip_x_m_s = ball.vx_m_s - model.roll_x_m_s
    slip_y_m_s = ball.vy_m_s - model.roll_y_m_s
    slip_m_s = math.sqrt(slip_x_m_s * slip_x_m_s + slip_y_m_s * slip_y_m_s)
    fraction = 1 / (1 + _ROLL_PER_IMPULSE)
    if fraction * slip_m_s > model.sliding_m_s2 * SUBSTEP_S:
        fraction = model.sliding_m_s2 * SUBSTEP_S / slip_m_s
    # Rolling resistance, which is already in the force, slows the roll equally.
    model.roll_x_m_s += _ROLL_PER_IMPULSE * fraction * slip_x_m_s
    model.roll_y_m_s += _ROLL_PER_IMPULSE * fraction * slip_y_m_s
    model.roll_x_m_s += ball.force_x_n * SUBSTEP_S / ball.mass_kg
    model.roll_y_m_s += ball.force_y_n * SUBSTEP_S / ball.mass_kg
    ball.force_x_n -= ball.mass_kg * fraction * slip_x_m_s / SUBSTEP_S
    ball.force_y_n -= ball.mass_kg * fraction * slip_y_m_s / SUBSTEP_S
    model.free_vx_m_s = ball.vx_m_s + ball.force_x_n * SUBSTEP_S / ball.mass_kg
    model.free_vy_m_s = ball.vy_m_s + ball.force_y_n * SUBSTEP_S / ball.mass_kg


def _compute_spin_torque_n_m(ball: RigidBody, model: BallModel) -> float:
    """Return the torque that slows a sliding ball's spin about the vertical at its rolling rate."""
    surface_m_s2 = ball.spin_rad_s * ball.radius_m / SUBSTEP_S
    surface_m_s2 = min(max(surface_m_s2, -model.rolling_m_s2), model.rolling_m_s2)
    return -SPHERE_INERTIA_RATIO * ball.mass_kg * ball.radius_m * surface_m_s2


def _apply_kinematic_touch(ball: RigidBody, model: BallModel, robot: RigidBody) -> None:
    """If the ball's centre is inside `robot`, send it off at the robot's speed, or reflect it."""
    offset_x_m = ball.x_m - robot.x_m
    offset_y_m = ball.y_m - robot.y_m
    distance_m2 = offset_x_m * offset_x_m + offset_y_m * offset_y_m
    if not 0 < distance_m2 <= robot.radius_m * robot.radius_m:
        return
    normal_x = offset_x_m / math.sqrt(distance_m2)
    normal_y = offset_y_m / math.sqrt(distance_m2)
    ball_outward_m_s = ball.vx_m_s * normal_x + ball.vy_m_s * normal_y
    robot_outward_m_s = robot.vx_m_s * normal_x + robot.vy_m_s * normal_y
    if robot_outward_m_s > max(ball_outward_m_s, _MIN_CONTACT_M_S):
        speed_m_s = math.sqrt(robot.vx_m_s * robot.vx_m_s + robot.vy_m_s * robot.vy_m_s)
        launch_ball(ball, model, speed_m_s * normal_x, speed_m_s * normal_y)
    elif ball_outward_m_s < min(robot_outward_m_s, 0.0):
        change_m_s = -2 * ball_outward_m_s
        set_next_velocity(
            ball, ball.vx_m_s + change_m_s * normal_x, ball.vy_m_s + change_m_s * normal_y
        )


def update_ball_forces(bodies: Bodies) -> None:
    """Set the ball's force and torque for the next substep, before any kick."""
    ball, model = bodies.slots[BALL], bodies.ball_model
    speed_m_s = math.sqrt(ball.vx_m_s * ball.vx_m_s + ball.vy_m_s * ball.vy_m_s)
    # A ball squeezed between bodies can leave at any speed, which walls would not hold.
    loss_m_s = max(min(model.rolling_m_s2 * SUBSTEP_S, speed_m_s), speed_m_s - _MAX_SPEED_M_S)
    drag = ball.mass_kg * loss_m_s / SUBSTEP_S / speed_m_s if speed_m_s > 0 else 0.0
    ball.force_x_n = -drag * ball.vx_m_s
    ball.force_y_n = -drag * ball.vy_m_s
    if model.sliding_m_s2 > 0:
        _add_sliding_force(ball, model)
        ball.torque_n_m = _compute_spin_torque_n_m(ball, model)
    else:
        moment_kg_m2 = ball.mass_kg * ball.radius_m * ball.radius_m / 2
        ball.torque_n_m = -moment_kg_m2 * ball.spin_rad_s / _SPIN_DECAY_S
    if model.is_kinematic:
        for slot in range(BALL):
            if bodies.slots[slot].present:
                _apply_kinematic_touch(ball, model, bodies.slots[slot])
