"""Domain randomisation for `train`, `tune` and `evolve`.

The physics and the link vary round the set-up, and the controllers still assume the set-up.
"""

import math
import random
from typing import Any

from ...host.config.parameters import clamp_value, get_value, group_by_section, replace_values
from ...host.jit.records import copy_numbers
from ...host.specs import LinkSpec, RobotSpec, Setup
from ...robot.controller import TICK_MS
from ...robot.world import MAX_ROBOTS
from ..match.match_factory import MatchFactory
from ..physics.dynamics import Bodies, add_robot
from ..sensors.link_model import LinkModel

# Each standard deviation is a fraction of the value plus a constant, which lets a value of 0 vary.
SPREADS = {
    "robot.size_m": (0.01, 0),
    "robot.mass_kg": (0.1, 0),
    "robot.inertia_kg_m2": (0.15, 0),
    "robot.track_m": (0.02, 0),
    "robot.top_speed_m_s": (0.03, 0),
    "robot.left_trim": (0.01, 0),
    "robot.right_trim": (0.01, 0),
    "robot.dead_band": (0.1, 0.002),
    "robot.motor_lag_s": (0.2, 0.001),
    "robot.dead_time_s": (0.1, 0.003),
    "robot.grip": (0.12, 0),
    "robot.max_acceleration_m_s2": (0.12, 0),
    "robot.push_resistance": (0.1, 0.05),
    "robot.body_friction": (0.3, 0),
    "robot.kick_m_s": (0.1, 0),
    "robot.kick_reach_m": (0.1, 0),
    "ball.diameter_m": (0.01, 0),
    "ball.mass_kg": (0.05, 0),
    "ball.slowing_m_s2": (0.3, 0.002),
    "ball.sliding_m_s2": (0.3, 0),
    "ball.wall_restitution": (0, 0.08),
    "ball.robot_restitution": (0, 0.08),
    "ball.wall_friction": (0.3, 0.01),
    "ball.robot_friction": (0.3, 0),
    "ball.deflection_rad": (0.2, 0.01),
    "link.latency_ms": (0.1, 2),
    "link.loss": (0.3, 0.002),
    "link.frame_rate_hz": (0.03, 0),
    "link.position_noise_m": (0.25, 0.0001),
    "link.heading_noise_rad": (0.25, 0.001),
    "link.missed_detections": (0.3, 0.002),
}
_MAX_EXTRA_LATENCY_MS, _MAX_EXTRA_LOSS = 60, 0.2
_UNIFORM_HALF_WIDTH = math.sqrt(3)  # in standard deviations


def draw_values(setup: Setup, rng: random.Random) -> dict[str, float]:
    """Draw each parameter that `setup` has, with its spread and its uncertainty combined."""
    values = {}
    for key, (fraction, constant) in SPREADS.items():
        if (value := get_value(setup, key)) is not None:
            # The spread is uniform, since a far outlier would be a different robot.
            spread = _UNIFORM_HALF_WIDTH * (fraction * value + constant)
            error = rng.gauss(0, setup.uncertainty.get(key, 0)) if value or constant else 0
            values[key] = clamp_value(key, value + rng.uniform(-spread, spread) + error)
    values["link.latency_ms"] = round(values["link.latency_ms"])
    return values


def _shift_robot(robot: RobotSpec, nominal: RobotSpec, drawn: dict[str, float]) -> RobotSpec:
    """Return the `drawn` robot, differing from it as `robot` does from `nominal`."""
    values = dict(drawn)
    for name, value in drawn.items() if robot != nominal else ():
        own, common = getattr(robot, name), getattr(nominal, name)
        if own is not None and own != common:
            values[name] = clamp_value(f"robot.{name}", own * value / common if common else own)
    return robot.model_copy(update=values)


def _degrade_robot(robot: RobotSpec, rng: random.Random) -> RobotSpec:
    """Return `robot` with a battery that may be low, and motors that do not match."""
    top_speed_m_s = robot.top_speed_m_s * rng.triangular(0.8, 1.08, 1)
    left_trim = robot.left_trim * rng.triangular(0.92, 1.08)
    return robot.model_copy(update={"top_speed_m_s": top_speed_m_s, "left_trim": left_trim})


def _degrade_link(link: LinkSpec, rng: random.Random) -> LinkSpec:
    """Return `link` with extra latency and loss, which are usually small."""
    degradation = rng.random() ** 3
    latency_ms = link.latency_ms + round(_MAX_EXTRA_LATENCY_MS * degradation)
    return link.model_copy(
        update={
            "latency_ms": clamp_value("link.latency_ms", latency_ms),
            "loss": clamp_value("link.loss", link.loss + _MAX_EXTRA_LOSS * degradation),
        }
    )


class RandomisedFactory(MatchFactory):
    """`factory`'s teams under the conditions that `seed` draws. It is cheap to create.

    Both sides share one draw. Home's robots and link are also degraded, each by itself.
    """

    def __init__(self, factory: MatchFactory, seed: int) -> None:
        vars(self).update(vars(factory))
        rng, nominal = random.Random(seed), factory.setup
        values = draw_values(nominal, rng)
        drawn, robot_values = replace_values(nominal, values), group_by_section(values)["robot"]
        self.robots = {}
        for slot, robot in factory.robots.items():
            robot = _shift_robot(robot, nominal.robot, robot_values)
            self.robots[slot] = _degrade_robot(robot, rng) if slot < MAX_ROBOTS else robot
        # A script's wheel speeds are converted with `setup.robot`, as a controller's would be.
        known_values = {"robot.top_speed_m_s": nominal.robot.top_speed_m_s}
        self.setup = replace_values(drawn, known_values)
        template: Any = factory.create_state_array()
        self._template, state = template, template[0]
        self._write_bodies(state["bodies"])
        home_link = _degrade_link(drawn.link, rng)
        extra_latency_ms = max(home_link.latency_ms - nominal.link.latency_ms, 0)
        state["settling_ticks"] += math.ceil(extra_latency_ms / TICK_MS)
        for side, link in zip(state["sides"], (home_link, drawn.link), strict=True):
            copy_numbers(LinkModel(link), side["link"])
            side["tracker"]["noise_m"] = max(side["tracker"]["noise_m"], link.position_noise_m)
            # A host measures extra delay, and not the error in its own setting.
            side["broadcast"]["age_ms"] += link.latency_ms - drawn.link.latency_ms

    def _write_bodies(self, record: Any) -> None:
        bodies = Bodies(self.setup)
        for slot, robot in self.robots.items():
            add_robot(bodies, slot, robot, self.setup.ball)
        for name in ("slots", "drivetrains"):
            for source, destination in zip(getattr(bodies, name), record[name], strict=True):
                copy_numbers(source, destination)
        copy_numbers(bodies.ball_model, record["ball_model"])
