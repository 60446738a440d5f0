"""The pymunk space, and a step of it through pymunk's public API."""

import math
from collections.abc import Iterator, Mapping

import pymunk

from ...host.specs import PitchSpec, RobotSpec, Setup
from ...robot.world import BALL
from .dynamics import SPHERE_INERTIA_RATIO, SUBSTEP_S, Bodies

_WALL_THICKNESS_M = 0.3  # a fast ball tunnels through thin walls
_ROBOT_CORNER_M = 0.003
_BALL_CATEGORY, _OBSTACLE_CATEGORY = 1, 2
_HASH_CELL_M, _HASH_CELL_COUNT = 0.2, 150

Polygon = list[tuple[float, float]]


def _build_box(left: float, right: float, bottom: float, top: float) -> Polygon:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def build_wall_polygons(pitch: PitchSpec) -> Iterator[Polygon]:
    """Yield the convex polygons, in metres, that enclose the field and goals."""
    end_x_m, side_y_m, post_y_m = pitch.length_m / 2, pitch.width_m / 2, pitch.goal_width_m / 2
    net_x_m = end_x_m + pitch.goal_depth_m
    outer_x, outer_y = net_x_m + _WALL_THICKNESS_M, side_y_m + _WALL_THICKNESS_M
    for sign in (1, -1):
        yield _build_box(-outer_x, outer_x, sign * side_y_m, sign * outer_y)
        yield _build_box(sign * net_x_m, sign * outer_x, -outer_y, outer_y)
        for sign_y in (1, -1):
            yield _build_box(sign * end_x_m, sign * outer_x, sign_y * post_y_m, sign_y * outer_y)
            if pitch.corner_m:
                corner = [
                    (end_x_m - pitch.corner_m, side_y_m),
                    (end_x_m, side_y_m - pitch.corner_m),
                ]
                outer_vertices = [(x + _WALL_THICKNESS_M, y + _WALL_THICKNESS_M) for x, y in corner]
                yield [(sign * x, sign_y * y) for x, y in corner + outer_vertices]


def _has_exposed_wheels(spec: RobotSpec) -> bool:
    """Return whether `spec` is a square robot on skids whose track is wider than its body."""
    has_skids = spec.max_acceleration_m_s2 is not None
    return has_skids and spec.shape == "square" and spec.track_m > spec.size_m


def _build_wheels_shape(spec: RobotSpec, chassis: pymunk.Shape) -> pymunk.Shape:
    """Return one box for two wheels that lie against `chassis`. Only the ball collides with it."""
    wheels = pymunk.Poly.create_box(chassis.body, (spec.size_m / 2, 2 * spec.track_m - spec.size_m))
    wheels.elasticity, wheels.friction = chassis.elasticity, chassis.friction
    wheels.filter = chassis.filter._replace(mask=chassis.filter.mask & _BALL_CATEGORY)
    return wheels


def _build_robot_shape(spec: RobotSpec) -> pymunk.Shape:
    if spec.shape == "round":
        moment_kg_m2 = pymunk.moment_for_circle(spec.mass_kg, 0, spec.size_m / 2)
        body = pymunk.Body(spec.mass_kg, spec.inertia_kg_m2 or moment_kg_m2)
        return pymunk.Circle(body, spec.size_m / 2)
    moment_kg_m2 = pymunk.moment_for_box(spec.mass_kg, (spec.size_m,) * 2)
    body = pymunk.Body(spec.mass_kg, spec.inertia_kg_m2 or moment_kg_m2)
    corner_m = 0 if _has_exposed_wheels(spec) else _ROBOT_CORNER_M  # a bare chassis has no shell
    return pymunk.Poly.create_box(body, (spec.size_m - 2 * corner_m,) * 2, corner_m)


class PhysicsSpace:
    """The pymunk space for one match. Cached contacts from another would change the result."""

    def __init__(
        self, setup: Setup, robots: Mapping[int, RobotSpec], exact_copies: bool = False
    ) -> None:
        """With `exact_copies`, a spatial hash finds contacts, in an order that a copy shares.

        The default bounding-box tree orders them by its own history, which pymunk does not copy.
        """
        self.space = pymunk.Space()
        self.space.collision_slop = 0.0005
        self.bodies: dict[int, pymunk.Body] = {}
        # Chipmunk multiplies two shapes' coefficients, so the other pairs' determine those of a
        # robot against a wall.
        ball = setup.ball
        ball_friction = ball.robot_friction / math.sqrt(setup.robot.body_friction)
        for polygon in build_wall_polygons(setup.pitch):
            wall = pymunk.Poly(self.space.static_body, polygon)
            wall.elasticity = ball.wall_restitution
            wall.friction = ball.wall_friction / ball_friction
            wall.filter = pymunk.ShapeFilter(categories=_OBSTACLE_CATEGORY)
            self.space.add(wall)
        for slot, spec in robots.items():
            shape, elasticity = _build_robot_shape(spec), ball.robot_restitution
            mask = _OBSTACLE_CATEGORY | _BALL_CATEGORY
            if ball.contact == "kinematic":  # ball_forces.py models these touches
                mask, elasticity = _OBSTACLE_CATEGORY, 0
            shape.filter = pymunk.ShapeFilter(categories=_OBSTACLE_CATEGORY, mask=mask)
            self._add_shape(slot, shape, elasticity, math.sqrt(spec.body_friction))
            if _has_exposed_wheels(spec):
                self.space.add(_build_wheels_shape(spec, shape))
        moment_kg_m2 = pymunk.moment_for_circle(ball.mass_kg, 0, ball.diameter_m / 2)
        if ball.sliding_m_s2:  # only a sliding ball is modelled as a sphere, and not as a disc
            moment_kg_m2 = SPHERE_INERTIA_RATIO * ball.mass_kg * (ball.diameter_m / 2) ** 2
        shape = pymunk.Circle(pymunk.Body(ball.mass_kg, moment_kg_m2), ball.diameter_m / 2)
        shape.filter = pymunk.ShapeFilter(categories=_BALL_CATEGORY)
        self._add_shape(BALL, shape, 1, ball_friction)
        if exact_copies:
            self.space.use_spatial_hash(_HASH_CELL_M, _HASH_CELL_COUNT)

    def __del__(self) -> None:
        # pymunk releases the GIL while it frees a space. If the shapes and their bodies were
        # garbage by then, another thread's collector could free them too, and crash the process.
        shapes = list(self.space.shapes)
        del self.space
        shapes.clear()

    def _add_shape(
        self, slot: int, shape: pymunk.Shape, elasticity: float, friction: float
    ) -> None:
        assert shape.body is not None
        shape.elasticity, shape.friction = elasticity, friction
        self.space.add(shape.body, shape)
        self.bodies[slot] = shape.body


def step_space(space: PhysicsSpace, bodies: Bodies) -> None:
    """Apply the forces for one substep, and update `bodies`. chipmunk_direct.py overrides it."""
    pairs = [(bodies.slots[slot], pymunk_body) for slot, pymunk_body in space.bodies.items()]
    for body, pymunk_body in pairs:
        if bodies.pose_is_dirty:
            pymunk_body.position = body.x_m, body.y_m
            pymunk_body.angle = body.heading_rad
            pymunk_body.velocity = body.vx_m_s, body.vy_m_s
            pymunk_body.angular_velocity = body.spin_rad_s
        pymunk_body.force = body.force_x_n, body.force_y_n
        pymunk_body.torque = body.torque_n_m
    bodies.pose_is_dirty = 0
    space.space.step(SUBSTEP_S)
    for body, pymunk_body in pairs:
        body.x_m, body.y_m = pymunk_body.position
        body.heading_rad = pymunk_body.angle
        body.vx_m_s, body.vy_m_s = pymunk_body.velocity
        body.spin_rad_s = pymunk_body.angular_velocity
