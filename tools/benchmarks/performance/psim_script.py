# /// script
# requires-python = "==3.11.*"
# dependencies = ["pSim[zoo]==0.2.4"]
# ///
"""Times pSim, which runs only on Python 3.11. `uv run` makes its environment from the above."""

import math
import sys
import time
from typing import Any

import numpy as np

_PSIM_STEP_S = 1 / 60
_PSIM_GOAL_X_M = 0.77


def _chase_ball(robot: Any, ball: Any) -> Any:
    to_x, to_y = ball.position - robot.position
    error = math.remainder(math.atan2(to_y, to_x) - robot.angle, math.tau)
    return np.array([max(math.cos(error), 0.0), error / math.pi])


def measure_match_speed(robots_per_side: int, simulated_s: int) -> float:
    """Return simulated seconds per CPU second, with every robot chasing the ball.

    This drives pSim's simulator directly, which skips its observations and rewards.
    """
    from pSim.modules.simulator import Simulator

    def build_start_poses(side: int) -> list[tuple[float, float, float]]:
        heading_rad = math.pi * (side > 0)
        return [(side * 0.4, 0.2 * index - 0.38, heading_rad) for index in range(robots_per_side)]

    simulator = Simulator()
    started_s = time.process_time()
    for _ in range(round(simulated_s / _PSIM_STEP_S)):
        if simulator.ball_body is None or abs(simulator.ball_body.position[0]) > _PSIM_GOAL_X_M:
            simulator.reset_simulator(build_start_poses(-1), (0.0, 0.0), build_start_poses(1))
        ball = simulator.ball_body
        for index in range(robots_per_side):
            simulator.agent_step(index, _chase_ball(simulator.robots_agent[index], ball))
            simulator.adversary_step(index, _chase_ball(simulator.robots_adversary[index], ball))
        simulator.world.Step(_PSIM_STEP_S, 6, 2)  # the settings of pSim's own environments
        simulator.apply_force()
    return simulated_s / (time.process_time() - started_s)


def measure_steps_per_s(env: Any, step_count: int) -> float:
    """Return the steps per CPU second of a Gymnasium or vector environment, with random actions."""
    env.reset(seed=0)
    is_vector = hasattr(env, "num_envs")
    actions = [env.action_space.sample() for _ in range(step_count)]
    started_s = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if not is_vector and (terminated or truncated):
            env.reset()
    return step_count * (env.num_envs if is_vector else 1) / (time.process_time() - started_s)


def measure_env_speed(step_count: int) -> float:
    """Return the steps per CPU second of pSim's 3v3 environment."""
    from pSim import VSSSGymEnv

    return measure_steps_per_s(VSSSGymEnv(num_agent_robots=3, num_adversary_robots=3), step_count)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*map(int, sys.argv[2:])))
