"""Robots drive to their restart poses, on the live host's frames."""

import math

import numpy as np
import pytest

from fieldside.host.control.live_side import LiveSide
from fieldside.host.restarts import get_ball_position
from fieldside.host.tracking.tracker import Tracker, update_tracks
from fieldside.robot.world import BALL, FREE_BALL, GOAL_KICK, KICK_OFF, PENALTY, PLACE
from fieldside.sim.hardware_in_loop.runner import open_radio_robots
from fieldside.sim.match.match import Match, Phase
from fieldside.sim.match.match_factory import TEAM_NUMBERS, MatchFactory, SideOptions
from fieldside.sim.physics.dynamics import set_pose
from support.controller_harness import VSSS


@pytest.mark.parametrize("restart_type", [KICK_OFF, PENALTY, GOAL_KICK, FREE_BALL])
@pytest.mark.parametrize("direction", [1, -1])
def test_robots_reach_restart_poses_without_moving_ball(restart_type, direction):
    factory = MatchFactory(VSSS, "rule", SideOptions("idle", 0))
    match, tracker = Match(factory, restart_type, direction), Tracker()
    match_state = match.state
    match.run_ticks(1)
    match_state.phase = Phase.AWAITING_REFEREE
    restart = match_state.referee.restart
    restart.restart_type, restart.taker_direction = restart_type, 1
    set_pose(match_state.bodies, BALL, *get_ball_position(restart), 0)
    for robot_id, y_m in enumerate((0.05, -0.3, 0.25)):
        set_pose(match_state.bodies, robot_id, 0.55 * direction, y_m, robot_id)
    side_config = factory.get_side_configs("rule", "idle")[0]
    side = LiveSide(side_config, VSSS)
    side.team_view.direction, side.coach.state = direction, PLACE
    with open_radio_robots(side_config.team, VSSS, TEAM_NUMBERS[0], None, 0) as robots:

        def send_packet(match_state):
            detections = match_state.sides[0].link.detection_buffer
            update_tracks(tracker, detections)
            packet = side.encode_packet(
                tracker, detections.time_s, restart, 25 * int(match_state.ticks), 25
            )
            robots.step_robots(match_state, dict.fromkeys(range(3), packet))

        for _ in range(280):
            match.run_ticks(1, send_packet)
    slots = np.asarray(match_state.bodies.slots)[["x_m", "y_m"]].tolist()
    targets = [pose[:2] for pose in side.get_restart_poses(restart).values()]
    assert max(map(math.dist, slots, targets, strict=False)) < 0.04
    assert math.dist(slots[BALL], get_ball_position(restart)) < 0.01
