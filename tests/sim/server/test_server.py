"""The server that replaces FIRASim and VSSReferee, stepped manually."""

import math
from itertools import groupby

import pytest

from fieldside.host.league.messages import Environment, FiraPacket, VssCommand
from fieldside.host.league.referee_packets import encode_placement
from fieldside.robot.world import FREE_BALL, GOAL_KICK, PENALTY
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.server.fira_commands import FiraCommandReceiver
from fieldside.sim.server.fira_vision import encode_environment
from fieldside.sim.server.vss_referee import RefereeStateMachine
from support.controller_harness import VSSS

FOULS = "FREE_KICK PENALTY_KICK GOAL_KICK FREE_BALL KICKOFF STOP GAME_ON HALT".split()  # noqa: SIM905


class ServerHarness:
    def __init__(self, seconds=600, teams=("idle", "idle"), overtime_half_s=None):
        setup = VSSS.replace_fields(robot=VSSS.robot.replace_fields(track_m=0.085, dead_band=0))
        self.match = Match(MatchFactory(setup, *teams, seconds), 0, has_external_referee=True)
        self.sent_commands = []
        self.teams = FiraCommandReceiver([0], setup.pitch, 0.02)
        self.referee = RefereeStateMachine(
            self.match, 1, False, self._record_command, overtime_half_s
        )

    def _record_command(self, data):
        command = VssCommand.FromString(data)
        command_fields = (
            FOULS[command.foul],
            command.teamcolor,
            command.foulQuadrant,
            command.gameHalf,
        )
        self.sent_commands += [command_fields] * (command_fields not in self.sent_commands[-1:])

    def send_packet(self, **packet):
        self.teams.handle_packet(FiraPacket(**packet).SerializeToString(), self.match)

    def run_ticks(self, ticks):
        for _ in range(ticks):
            self.match.run_ticks(1, self.teams.replace_motor_commands)
            self.referee.update()
        return Environment.FromString(encode_environment(self.match.state, VSSS.pitch))


@pytest.fixture
def server():
    server = ServerHarness()
    server.run_ticks(90)
    server.send_packet(replace={"robots": [{"position": {"x": -0.4, "y": 0.4}, "turnon": True}]})
    return server


@pytest.mark.parametrize(("left", "speed_m_s", "spin_rad_s"), [(10, 0.2, 0), (-10, 0, 4.71)])
def test_wheel_commands_use_firasim_scale_and_persist(server, left, speed_m_s, spin_rad_s):
    server.send_packet(cmd={"robot_commands": [{"wheel_left": left, "wheel_right": 10}]})
    server.send_packet(
        cmd={"robot_commands": [{"id": 9, "wheel_left": 1}, {"wheel_left": math.nan}]}
    )
    robot = server.run_ticks(60).frame.robots_blue[0]
    assert (robot.vx, robot.vorientation) == pytest.approx((speed_m_s, spin_rad_s), abs=0.03)
    server.send_packet(cmd={"robot_commands": [{}]})  # an empty command stops blue 0
    assert server.run_ticks(30).frame.robots_blue[0].vx == pytest.approx(0, abs=0.001)


def test_teleport_uses_degrees_and_default_ball_position(server):
    robot = {"position": {"robot_id": 2, "x": 0.5, "y": 0.5, "orientation": 90}, "yellowteam": True}
    server.send_packet(replace={"ball": {"x": 0.1, "y": 0.3}, "robots": [robot | {"turnon": True}]})
    server.send_packet(replace={})
    frame = server.run_ticks(1).frame
    assert (frame.ball.y, frame.robots_yellow[2].orientation) == (0.3, math.pi / 2)
    server.send_packet(replace={"ball": {}})
    assert server.run_ticks(1).frame.ball.y == 0


def test_referee_command_sequence():
    server = ServerHarness(seconds=16)
    server.run_ticks(90)
    server.send_packet(replace={"ball": {"x": -0.2, "y": 0.55}})
    server.run_ticks(300)
    server.send_packet(replace={"ball": {"x": 0.7, "y": 0.15, "vx": 1}})
    assert server.run_ticks(10).goals_blue == 1
    server.run_ticks(320)
    restarts = [
        ("KICKOFF", 0, 0, 1),
        ("FREE_BALL", 2, 2, 1),
        ("KICKOFF", 1, 0, 1),
        ("KICKOFF", 1, 0, 2),
    ]
    assert server.sent_commands[::3] == restarts
    assert [
        command_fields[0]
        for command_fields in server.sent_commands[1::3] + server.sent_commands[2::3]
    ] == ["STOP"] * 4 + ["GAME_ON"] * 4


@pytest.mark.parametrize(("y_m", "expected_m"), [(0.3, 0.3), (0.08, 0), (0.9, 0)])
def test_placement_validation(y_m, expected_m):
    server = ServerHarness()
    server.run_ticks(5)
    server.referee.handle_placement(encode_placement(0, [(1, -0.3, 0, 0), (2, -0.3, y_m, 180)]))
    robot = server.run_ticks(45).frame.robots_blue[2]
    assert robot.y == pytest.approx(expected_m, abs=0.006)
    assert (abs(robot.orientation) > 3) == bool(expected_m)


def test_ball_on_centre_spot_is_not_an_empty_message():
    ball = ServerHarness().run_ticks(1).frame.ball
    assert (ball.x, ball.y, ball.z) == (0, 0, VSSS.ball.diameter_m / 2)


def test_turnon_false_removes_robot_until_it_is_turned_on(server):
    robot = {"position": {"robot_id": 1, "x": 0.2, "y": 0}, "yellowteam": True}
    server.send_packet(replace={"robots": [robot], "ball": {"vx": 0.6}})
    frame = server.run_ticks(30).frame
    assert [robot.robot_id for robot in frame.robots_yellow] == [0, 2]
    assert frame.ball.x > 0.25  # through the position that the robot had
    server.match.call_restart(FREE_BALL, 0)
    frame = server.run_ticks(50).frame
    assert [round(robot.x, 1) for robot in frame.robots_yellow] == [0.7, 0.3]
    server.send_packet(replace={"robots": [robot | {"turnon": True}]})
    assert server.run_ticks(2).frame.robots_yellow[1].x == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("restart_type", "taker", "keeper_m", "cause"),
    [
        (PENALTY, 0, (0.7, 0.1), None),
        (PENALTY, 0, (0.46, 0), "must be in our goal area"),
        (PENALTY, 1, (-0.68, 0.25), "the opponents' goal area"),
        (GOAL_KICK, 1, (0.69, -0.3), None),
        (GOAL_KICK, 0, (0.69, math.nan), "outside the walls"),
    ],
)
def test_illegal_placement_is_rejected_with_cause(
    server, caplog, restart_type, taker, keeper_m, cause
):
    server.match.call_restart(restart_type, taker)
    server.run_ticks(2)
    server.referee.handle_placement(encode_placement(1, [(0, *keeper_m, 90)]))
    frame = server.run_ticks(45).frame
    keeper = frame.robots_yellow[0]
    assert ((keeper.x, keeper.y) == pytest.approx(keeper_m, abs=0.002)) == (cause is None)
    assert cause in caplog.text if cause else not caplog.text
    if (restart_type, taker) == (GOAL_KICK, 1):
        assert frame.ball.y < 0  # on the keeper's side


def test_team_may_request_position_that_opponent_vacates(server):
    server.match.call_restart(PENALTY, 0)
    server.run_ticks(2)
    server.referee.handle_placement(encode_placement(0, [(2, -0.1, -0.4, 0)]))
    server.referee.handle_placement(encode_placement(1, [(1, -0.3, 0.2, 0), (2, -0.3, -0.2, 0)]))
    frame = server.run_ticks(45).frame
    assert (frame.robots_blue[2].y, frame.robots_yellow[2].y) == pytest.approx((-0.4, -0.2))


def play_knock_out(server, get_scorer):
    """Return each play's half, taker and robot ids. `get_scorer` maps its index to a colour."""
    plays = []
    while not server.match.is_over:
        command_count, frame = len(server.sent_commands), server.run_ticks(1).frame
        if len(server.sent_commands) > command_count and server.sent_commands[-1][0] == "GAME_ON":
            _, taker, _, half = server.sent_commands[-3]
            teams = frame.robots_blue, frame.robots_yellow
            scorer = get_scorer(len(plays))
            plays.append((half, taker, *([robot.robot_id for robot in team] for team in teams)))
            if scorer is not None:
                server.send_packet(replace={"ball": {"x": 0.8 - 1.6 * scorer, "y": 0.15}})
            elif half == 5:
                server.send_packet(replace={"ball": {"x": 0.2 * taker - 0.1}})
    return plays


@pytest.mark.parametrize(
    ("scorers", "halves", "kick_count", "goals"),
    [
        ({0: 1}, [1, 2], 0, (0, 1)),
        ({2: 0}, [1, 2, 3, 4], 0, (1, 0)),
        ({4: 0, 6: 0, 8: 0}, [1, 2, 3, 4, 5], 6, (3, 0)),
        ({4: 0, 5: 1, 14: 0}, [1, 2, 3, 4, 5], 12, (2, 1)),
    ],
    ids=["normal time", "overtime", "decided early", "sudden death"],
)
def test_knock_out_continues_until_decided(scorers, halves, kick_count, goals):
    server = ServerHarness(seconds=2, overtime_half_s=1)
    plays = play_knock_out(server, scorers.get)
    assert [half for half, _ in groupby(play[0] for play in plays)] == halves
    kicks = [play[1:] for play in plays if play[0] == 5]
    assert kicks == [(0, [1], [0]), (1, [0], [1])] * (kick_count // 2)
    assert server.match.goals == goals


def test_built_in_team_takes_and_defends_shoot_out_kicks():
    server = ServerHarness(seconds=0.1, teams=("champion", "idle"), overtime_half_s=0.05)
    keeper_x_m = []
    while not server.match.is_over:
        frame = server.run_ticks(1).frame
        if [robot.robot_id for robot in frame.robots_blue] == [0]:
            keeper_x_m.append(frame.robots_blue[0].x)
    assert server.match.goals[0] > server.match.goals[1]
    assert sorted(keeper_x_m)[len(keeper_x_m) // 2] < -0.55
