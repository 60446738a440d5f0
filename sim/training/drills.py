"""Training drills: short plays from the situations that decide matches."""

import math
import random

from ...host.geometry import Place
from ...host.restarts import Restart, get_ball_position, get_robot_pose
from ...host.specs import Setup
from ...robot.world import FREE_BALL
from ..scene import Scene


def _create_free_ball_scene(setup: Setup, rng: random.Random) -> Scene:
    restart, robot_count = Restart(setup.pitch), setup.pitch.robots_per_side
    restart.restart_type = FREE_BALL
    restart.end, restart.flank = rng.choice((1, -1)), rng.choice((1, -1))
    home, away = (
        tuple(
            Place(
                *get_robot_pose(restart, direction, robot_id, robot_count, setup.robot.size_m / 2)
            )
            for robot_id in range(robot_count)
        )
        for direction in (1, -1)
    )
    return Scene(Place(*get_ball_position(restart)), home, away, is_refereed=True)


def _create_attack_scene(setup: Setup, rng: random.Random, end: int) -> Scene:
    """Return a scene with the ball in the half at `end`, and the attackers behind it."""
    half_length_m, size_m = setup.pitch.length_m / 2, setup.robot.size_m
    robot_count, max_y_m = setup.pitch.robots_per_side, setup.pitch.width_m / 2 - 1.5 * size_m
    ball_x_m = rng.uniform(0.1, 0.5) * half_length_m
    occupied_poses = [Place(end * ball_x_m, rng.uniform(-max_y_m, max_y_m))]

    def sample_free_pose(min_x_m: float, max_x_m: float) -> Place:
        """Return the first of 20 samples with enough clearance, or else the one with the most."""
        candidates = [
            Place(
                end * rng.uniform(min_x_m, max_x_m),
                rng.uniform(-max_y_m, max_y_m),
                rng.uniform(-math.pi, math.pi),
            )
            for _ in range(20)
        ]
        gaps_m = [
            min(math.dist(pose[:2], other[:2]) for other in occupied_poses) for pose in candidates
        ]
        occupied_poses.append(
            max(zip(gaps_m, candidates, strict=True), key=lambda pair: min(pair[0], 2 * size_m))[1]
        )
        return occupied_poses[-1]

    def sample_side(goal_end: int, min_x_m: float, max_x_m: float) -> tuple[Place, ...]:
        keepers = (
            [Place(goal_end * (half_length_m - size_m), 0.0, math.pi / 2)]
            if robot_count > 1
            else []
        )
        return (
            *keepers,
            *(sample_free_pose(min_x_m, max_x_m) for _ in range(robot_count - len(keepers))),
        )

    attackers = sample_side(-end, ball_x_m - half_length_m / 2, ball_x_m - size_m)
    defenders = sample_side(end, 0.0, half_length_m - setup.pitch.area_depth_m - 2.5 * size_m)
    home, away = (attackers, defenders) if end > 0 else (defenders, attackers)
    return Scene(occupied_poses[0], home, away, is_refereed=True)


def create_drill_scene(name: str, setup: Setup, seed: int) -> Scene:
    """Return a random scene for the drill `name`."""
    rng = random.Random(seed)
    if name == "free-ball":
        return _create_free_ball_scene(setup, rng)
    return _create_attack_scene(setup, rng, 1 if name == "attack" else -1)
