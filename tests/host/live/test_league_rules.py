"""Overtime, shoot-outs, free kicks and penalties under the leagues' referees, and with none."""

import pytest

from fieldside.host.league.messages import FiraPacket
from fieldside.host.live.match.ball_reset import BallReset, parse_teleport_address
from fieldside.host.tracking.detections import Detection
from fieldside.robot.safety import HALTED, RUNNING
from fieldside.robot.world import FREE_KICK, GOALKEEPER, PLACE, PLAY
from support.controller_harness import VSSS
from support.live_harness import LiveHarness, encode_ssl_command


def create_simulated_harness(**options):
    harness = LiveHarness(**options)
    harness.interlock.has_real_robots = False
    return harness


@pytest.mark.parametrize("change_ends", [False, True])
@pytest.mark.parametrize(
    "directions", [(1, 1, 1, 1, 1), (1, -1, 1, -1, -1)], ids=["VSSReferee", "changing ends"]
)
def test_simulated_robots_follow_referees_ends_in_every_half(change_ends, directions):
    harness, requests = (
        create_simulated_harness(referee="vss", match={"change_ends": change_ends}),
        [],
    )
    match_state = harness.match_state
    harness.session.on_restart.append(lambda: requests.append(match_state.blue_direction))
    for half, direction in enumerate(directions, 1):
        requests.clear()
        foul = "PENALTY_KICK" if half == 5 else "KICKOFF"
        harness.send_referee_command(foul=foul, teamcolor="YELLOW", gameHalf=half)
        if directions[1] == 1:  # poses for the wrong end would halt VSSReferee
            assert requests == ([] if change_ends and half == 2 else [1])
        harness.robots[0] = Detection(0, -0.68 * direction, 0, 0)
        harness.opponents = [Detection(0, 0.68 * direction, 0, 0)] * (half < 5)
        harness.run_for_ms(700)
        harness.send_referee_command(foul="GAME_ON", gameHalf=half)
        assert harness.run_for_ms(100)[-1] == RUNNING
        assert match_state.blue_direction == direction


def test_free_kick_lines_up_but_empty_datagram_halts():
    harness = LiveHarness(referee="vss")
    harness.send_referee_command(foul="FREE_KICK", teamcolor="BLUE", gameHalf=1)
    harness.run_for_ms(1000)
    controller = harness.robot_firmware.controller
    assert (controller.safety.state, controller.target.is_valid) == (PLACE, 1)
    assert (controller.world.restart_type, controller.world.restart_is_ours) == (FREE_KICK, 1)
    assert 0.2 < harness.side.get_restart_poses(harness.match_state.restart)[1].x_m < 0.375
    harness.session.handle_referee_packet(harness.reader, b"", harness.now_s)
    assert harness.run_for_ms(100)[-1] == HALTED


def test_our_penalties_use_both_sides():
    harness, sides = LiveHarness(referee="vss"), set()
    for _ in range(40):
        harness.send_referee_command(foul="PENALTY_KICK", teamcolor="BLUE")
        sides.add(harness.side.get_restart_poses(harness.match_state.restart)[1].y_m > 0)
        harness.send_referee_command(foul="STOP")
    assert sides == {False, True}


def test_keeper_moves_along_its_line_at_ssl_penalty_but_stop_halts():
    harness = LiveHarness(referee="ssl")
    harness.ball, harness.robots[0] = (-0.375, 0), Detection(0, -0.71, 0, 1.57)
    harness.opponents = [Detection(1, -0.275, -0.03, 0)]
    controller, targets_mm = harness.robot_firmware.controller, []
    for command in ("PREPARE_PENALTY_YELLOW", "NORMAL_START"):
        harness.send_referee_command(encode_ssl_command(command))
        assert harness.run_for_ms(800)[-1] == RUNNING
        targets_mm.append((controller.target.x_mm, controller.target.y_mm))
    assert targets_mm[1] == (targets_mm[0][0], pytest.approx(112, abs=2))
    assert controller.safety.state == PLACE and controller.drive.target_forward_mm_s > 0
    harness.ball_m_s = -0.5
    harness.run_for_ms(250)
    assert controller.safety.state == PLAY
    harness.send_referee_command(encode_ssl_command("STOP"))
    assert harness.run_for_ms(100)[-1] == HALTED


@pytest.mark.parametrize("referee", ["vss", "ssl"])
@pytest.mark.parametrize("taker", ["BLUE", "YELLOW"])
@pytest.mark.parametrize("is_alone", [False, True])
def test_only_taker_or_keeper_plays_shoot_out_kick(referee, taker, is_alone):
    harness, is_taking = LiveHarness(referee=referee), taker == "BLUE"
    harness.side.roster.keeper_id = 0
    harness.ball = (0.375 if is_taking else -0.375, 0)
    harness.robots[0] = Detection(0, 0.28 if is_taking else -0.7, 0, 0)
    del harness.robots[1 if is_alone else 3 :]
    commands = {
        "vss": [{"foul": foul, "teamcolor": colour, "gameHalf": 5}
                for foul, colour in (("PENALTY_KICK", taker), ("GAME_ON", "NONE"))],
        "ssl": [{"data": encode_ssl_command(name, stage=12)}
                for name in (f"PREPARE_PENALTY_{taker}", "NORMAL_START")],
    }[referee]  # fmt: skip
    harness.send_referee_command(**commands[0])
    harness.run_for_ms(1000)
    controller = harness.robot_firmware.controller
    assert (controller.target.x_mm > 0) == (is_taking and is_alone)
    harness.send_referee_command(**commands[1])
    harness.ball_m_s = 0.3 if is_taking else -0.3
    assert harness.run_for_ms(400)[-1] == RUNNING
    assert (controller.safety.state, controller.world.seen & 7) == (PLAY, 1)
    assert (controller.world.role[0] == GOALKEEPER) != is_taking


def test_keeper_that_waited_through_our_kick_lines_up_for_theirs():
    harness = LiveHarness(referee="vss")
    harness.ball, harness.robots[1] = (0.375, 0), Detection(1, 0.3, 0, 0)
    harness.send_referee_command(foul="PENALTY_KICK", teamcolor="BLUE", gameHalf=5)
    harness.run_for_ms(600)
    harness.send_referee_command(foul="GAME_ON", gameHalf=5)
    assert RUNNING not in harness.run_for_ms(3500)[50:]
    harness.send_referee_command(foul="PENALTY_KICK", teamcolor="YELLOW", gameHalf=5)
    assert harness.run_for_ms(100)[-1] == RUNNING


def test_shoot_out_goal_counts_and_referees_keeper_is_placed_in_goal():
    harness = create_simulated_harness(referee="vss")
    match_state, side = harness.match_state, harness.side
    harness.robots[2] = Detection(2, -0.7, 0, 0)
    harness.send_referee_command(foul="GAME_ON", gameHalf=4)
    harness.run_for_ms(200)
    harness.send_referee_command(foul="PENALTY_KICK", teamcolor="YELLOW", gameHalf=5)
    assert match_state.get_imposed_keeper_id(side) == 2
    harness.send_referee_command(foul="PENALTY_KICK", teamcolor="BLUE", gameHalf=5)
    harness.robots, harness.ball = [Detection(1, 0.3, 0, 0)], (0.375, 0)
    harness.run_for_ms(700)
    harness.send_referee_command(foul="GAME_ON", gameHalf=5)
    harness.ball_m_s = 1
    harness.run_for_ms(600)
    harness.send_referee_command(foul="PENALTY_KICK", teamcolor="YELLOW", gameHalf=5)
    assert match_state.scorekeeper.goals == [1, 0]
    assert match_state.get_imposed_keeper_id(side) == 0


@pytest.mark.parametrize("has_rebound", [False, True])
def test_simulator_without_referee_resumes_after_goal(has_rebound):
    harness = create_simulated_harness()

    def teleport_ball(data):
        replacement = FiraPacket.FromString(data).replace
        assert replacement.HasField("ball")
        harness.ball, harness.ball_m_s = (replacement.ball.x, replacement.ball.y), 0

    harness.on_iteration = BallReset(harness.session, VSSS.pitch, teleport_ball)
    harness.run_for_ms(600)
    harness.ball_m_s = 1
    harness.run_for_ms(1000)
    assert (harness.match_state.state, harness.match_state.scorekeeper.goals) == (PLACE, [1, 0])
    harness.ball_m_s = -0.1 * has_rebound
    harness.run_for_ms(3500 if has_rebound else 7500)
    assert (harness.match_state.state, harness.ball) == (PLAY, (0, 0))


@pytest.mark.parametrize(
    ("url", "port"), [("fira://127.0.0.1:9", 9), ("travesim://127.0.0.1:20013", 20011)]
)
def test_teleport_address(url, port):
    assert parse_teleport_address(url)[1:] == ("127.0.0.1", port)
