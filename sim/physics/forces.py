"""The motor and floor forces on the robots, and each substep's update of all forces.

Numba compiles this module.
"""

import math

from ...robot.world import BALL
from .ball_forces import launch_ball, set_next_velocity, update_ball_forces
from .dynamics import DUTY_QUEUE_LENGTH, SUBSTEP_S, Bodies, DrivetrainModel, RigidBody


def _clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _compute_free_speed_m_s(duty_permille: int, dead_band: float, top_m_s: float) -> float:
    level = max(abs(duty_permille) / 1000 - dead_band, 0.0) / (1 - dead_band)
    return (level if duty_permille > 0 else -level) * top_m_s


def _advance_free_speeds(drivetrain: DrivetrainModel) -> tuple[float, float]:
    """Queue the current duty. Return the (left, right) speeds that the motors now drive towards."""
    left_permille, right_permille = drivetrain.left_duty_permille, drivetrain.right_duty_permille
    if drivetrain.dead_substeps:
        left_queue, right_queue = drivetrain.left_duty_queue, drivetrain.right_duty_queue
        for index in range(DUTY_QUEUE_LENGTH - 1, 0, -1):
            left_queue[index], right_queue[index] = left_queue[index - 1], right_queue[index - 1]
        left_queue[0], right_queue[0] = left_permille, right_permille
        left_permille = left_queue[drivetrain.dead_substeps]
        right_permille = right_queue[drivetrain.dead_substeps]
    left_m_s = _compute_free_speed_m_s(left_permille, drivetrain.dead_band, drivetrain.left_top_m_s)
    right_m_s = _compute_free_speed_m_s(
        right_permille, drivetrain.dead_band, drivetrain.right_top_m_s
    )
    if not drivetrain.can_reverse and left_m_s + right_m_s < 0:
        return (left_m_s - right_m_s) / 2, (right_m_s - left_m_s) / 2
    return left_m_s, right_m_s


def _compute_wheel_forces(
    body: RigidBody, drivetrain: DrivetrainModel, forward_m_s: float, sideways_m_s: float
) -> tuple[float, float, float]:
    """Return (forward_n, sideways_n, torque_n_m) for two DC motors whose tyres can slip."""
    left_m_s, right_m_s = _advance_free_speeds(drivetrain)
    turn_m_s = body.spin_rad_s * drivetrain.half_track_m
    left_n = drivetrain.stiffness_n_s_m * (left_m_s - (forward_m_s - turn_m_s))
    right_n = drivetrain.stiffness_n_s_m * (right_m_s - (forward_m_s + turn_m_s))
    target_m_s = (left_m_s + right_m_s) / 2
    if drivetrain.skid_drag_n > 0 and target_m_s != 0:
        # The top speed is measured on the floor, so the motors already overcome the drag.
        load_n = math.copysign(drivetrain.skid_drag_n / 2, target_m_s)
        left_n += load_n
        right_n += load_n
    left_n = _clamp(left_n, drivetrain.wheel_traction_n)
    right_n = _clamp(right_n, drivetrain.wheel_traction_n)
    forward_n = left_n + right_n
    if drivetrain.skid_drag_n > 0:
        stopping_n = body.mass_kg * forward_m_s / SUBSTEP_S + forward_n
        forward_n -= _clamp(stopping_n, drivetrain.skid_drag_n)
    if drivetrain.push_resistance_n > 0:
        # Gearbox friction opposes only the speed that the motors were not asked for.
        next_m_s = forward_m_s + forward_n * SUBSTEP_S / body.mass_kg
        excess_m_s = next_m_s - min(max(next_m_s, min(target_m_s, 0.0)), max(target_m_s, 0.0))
        forward_n -= _clamp(body.mass_kg * excess_m_s / SUBSTEP_S, drivetrain.push_resistance_n)
    sideways_n = _clamp(-body.mass_kg * sideways_m_s / SUBSTEP_S, drivetrain.traction_n)
    demand_n2 = forward_n * forward_n + sideways_n * sideways_n
    # Driving and cornering share the traction.
    if demand_n2 > drivetrain.traction_n * drivetrain.traction_n:
        scale = drivetrain.traction_n / math.sqrt(demand_n2)
        forward_n *= scale
        sideways_n *= scale
    return forward_n, sideways_n, (right_n - left_n) * drivetrain.half_track_m


def _compute_unicycle_forces(
    body: RigidBody, drivetrain: DrivetrainModel, forward_m_s: float, sideways_m_s: float
) -> tuple[float, float, float]:
    """Return (forward_n, sideways_n, torque_n_m) for a robot whose speed and turn are separate."""
    left_m_s, right_m_s = _advance_free_speeds(drivetrain)
    target_m_s = _clamp((left_m_s + right_m_s) / 2, drivetrain.top_speed_m_s)
    turn_m_s = _clamp((right_m_s - left_m_s) / 2, drivetrain.top_speed_m_s)
    rate_hz = 2 * drivetrain.stiffness_n_s_m / body.mass_kg
    forward_n = body.mass_kg * rate_hz * (target_m_s - forward_m_s)
    if drivetrain.skid_drag_n > 0 and forward_n * forward_m_s >= 0:
        forward_n = _clamp(forward_n, drivetrain.traction_n - 2 * drivetrain.skid_drag_n)
    spin_error_rad_s = turn_m_s / drivetrain.half_track_m - body.spin_rad_s
    torque_n_m = drivetrain.inertia_kg_m2 * rate_hz * spin_error_rad_s
    return forward_n, -body.mass_kg * sideways_m_s / SUBSTEP_S, torque_n_m


def _stop_before_contact(bodies: Bodies, slot: int) -> None:
    """Stop the robot in `slot` if its force would carry it further into another robot."""
    body = bodies.slots[slot]
    vx_m_s = body.vx_m_s + body.force_x_n * SUBSTEP_S / body.mass_kg
    vy_m_s = body.vy_m_s + body.force_y_n * SUBSTEP_S / body.mass_kg
    for other_slot in range(BALL):
        other = bodies.slots[other_slot]
        if other.present and other_slot != slot:
            # The force changes the position only in the substep after the next.
            to_x_m = other.x_m - body.x_m + (2 * other.vx_m_s - body.vx_m_s - vx_m_s) * SUBSTEP_S
            to_y_m = other.y_m - body.y_m + (2 * other.vy_m_s - body.vy_m_s - vy_m_s) * SUBSTEP_S
            contact_m = body.radius_m + other.radius_m
            is_overlap = to_x_m * to_x_m + to_y_m * to_y_m < contact_m * contact_m
            if is_overlap and to_x_m * vx_m_s + to_y_m * vy_m_s > 0:
                set_next_velocity(body, 0.0, 0.0)
                return


def _update_robot_forces(bodies: Bodies, slot: int) -> None:
    body, drivetrain, ball = bodies.slots[slot], bodies.drivetrains[slot], bodies.slots[BALL]
    # Chipmunk moves a body before it applies the force, so use the heading that it will have.
    heading_rad = body.heading_rad + body.spin_rad_s * SUBSTEP_S
    forward_x = math.cos(heading_rad)
    forward_y = math.sin(heading_rad)
    vx_m_s, vy_m_s = body.vx_m_s, body.vy_m_s
    if drivetrain.has_static_friction and not bodies.pose_is_dirty:
        # Oppose the last contact impulse in advance, or a sustained push makes the robot creep.
        vx_m_s += body.vx_m_s - drivetrain.free_vx_m_s
        vy_m_s += body.vy_m_s - drivetrain.free_vy_m_s
    forward_m_s = vx_m_s * forward_x + vy_m_s * forward_y
    sideways_m_s = vy_m_s * forward_x - vx_m_s * forward_y
    if drivetrain.is_unicycle:
        forces = _compute_unicycle_forces(body, drivetrain, forward_m_s, sideways_m_s)
    else:
        forces = _compute_wheel_forces(body, drivetrain, forward_m_s, sideways_m_s)
    forward_n, sideways_n, body.torque_n_m = forces
    body.force_x_n = forward_n * forward_x - sideways_n * forward_y
    body.force_y_n = forward_n * forward_y + sideways_n * forward_x
    if drivetrain.stops_on_contact:
        _stop_before_contact(bodies, slot)
    if drivetrain.has_static_friction:
        drivetrain.free_vx_m_s = body.vx_m_s + body.force_x_n * SUBSTEP_S / body.mass_kg
        drivetrain.free_vy_m_s = body.vy_m_s + body.force_y_n * SUBSTEP_S / body.mass_kg

    if drivetrain.kick and drivetrain.kick_m_s > 0:
        offset_x_m = ball.x_m - body.x_m - body.radius_m * forward_x
        offset_y_m = ball.y_m - body.y_m - body.radius_m * forward_y
        reach_m = drivetrain.kick_reach_m
        if offset_x_m * offset_x_m + offset_y_m * offset_y_m < reach_m * reach_m:
            kick_m_s = drivetrain.kick_m_s
            launch_ball(ball, bodies.ball_model, kick_m_s * forward_x, kick_m_s * forward_y)
            drivetrain.kick = 0


def update_forces(bodies: Bodies) -> None:
    """Set each body's force and torque for the next substep. A kick that connects is cleared."""
    update_ball_forces(bodies)
    for slot in range(BALL):
        if bodies.slots[slot].present:
            _update_robot_forces(bodies, slot)
