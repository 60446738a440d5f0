"""Simulated robots with hidden faults, behind the doctor's camera and radio interfaces."""

import math

from fieldside.host.control.live_side import LiveSide
from fieldside.host.diagnostics.robot_session import RobotSession
from fieldside.host.geometry import Place
from fieldside.host.radio.radio_link import RadioLink
from fieldside.host.radio.serial_port import SerialPort
from fieldside.host.specs import RadioSpec
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.side_config import SideConfig
from fieldside.sim.hardware_in_loop.runner import open_radio_robots
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.physics.dynamics import TICK_S
from fieldside.sim.scene import Scene
from fieldside.sim.sensors.camera_model import build_detection_frame
from support.controller_harness import TEAM_NUMBER, VSSS

POSES = (Place(-0.4, 0.3, 0.4), Place(0.1, -0.2, 2.0), Place(0.45, 0.35, -1.0))


class DiagnosticsHarness:
    """Robot 1 has `true_values`. Time is simulated, and only the camera adds delay."""

    has_ended = False

    def __init__(
        self,
        stack,
        delay_ms=45,
        motors_swapped=False,
        tags=(0, 1, 2),
        tag_turn_rad=0,
        **true_values,
    ):
        team = resolve_team("rule", VSSS)
        setup = VSSS.replace_fields(link=VSSS.link.replace_fields(latency_ms=delay_ms))
        home = SideOptions("idle", true_robots={1: VSSS.robot.replace_fields(**true_values)})
        scene = Scene(Place(-0.7, -0.6), POSES)
        self.match = Match(MatchFactory(setup, home, SideOptions("idle", 0), 3600), 1, scene=scene)
        self.match.state.sides[0].link.camera_delay_ms = delay_ms
        self.robots = stack.enter_context(open_radio_robots(team, VSSS, TEAM_NUMBER, None, 0))
        self.motors_swapped, self.tags, self.tag_turn_rad = motors_swapped, tags, tag_turn_rad
        self.now_s, self.sent, self.replies, self.frames = 0.0, b"", b"", []
        self.max_speed_m_s, self.min_wall_gap_m, self.is_camera_off = 0, math.inf, False
        side = LiveSide(SideConfig("rule", team, 0, TEAM_NUMBER, (VSSS.robot,) * 3), VSSS)
        radio = RadioLink(SerialPort("fake", 0, lambda *_: self), RadioSpec(), [side])
        self.session = RobotSession(self, radio, side, lambda: self.now_s, self.advance_tick)

    def write(self, data):
        self.sent += data

    def read(self, _):
        data, self.replies = self.replies, b""
        return data

    def close(self):
        pass

    def receive_pending(self):
        while self.frames:
            yield self.frames.pop(0)

    def _drive_robots(self, match_state):
        self.replies += self.robots.step_robots(match_state, dict.fromkeys(range(3), self.sent))
        self.sent, drivetrain, body = (
            b"",
            match_state.bodies.drivetrains[1],
            match_state.bodies.slots[1],
        )
        if self.motors_swapped:
            duty = int(drivetrain.right_duty_permille), int(drivetrain.left_duty_permille)
            drivetrain.left_duty_permille, drivetrain.right_duty_permille = duty
        self.max_speed_m_s = max(self.max_speed_m_s, math.hypot(body.vx_m_s, body.vy_m_s))
        self.min_wall_gap_m = min(self.min_wall_gap_m, 0.75 - abs(body.x_m), 0.65 - abs(body.y_m))

    def advance_tick(self, _):
        self.match.run_ticks(1, self._drive_robots)
        snapshot = build_detection_frame(self.match.state.sides[0].link.detection_buffer)
        blue = [
            robot._replace(
                tag=self.tags[robot.tag], heading_rad=robot.heading_rad + self.tag_turn_rad
            )
            for robot in snapshot.robots[0]
        ]
        self.frames += [snapshot._replace(robots=[blue, []])] * (not self.is_camera_off)
        self.now_s += TICK_S
