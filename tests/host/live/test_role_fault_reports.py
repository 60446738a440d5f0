"""Live play reports a failed check in a user's role."""

import pytest

from fieldside.host.custom_roles.role_file import OwnRoles
from fieldside.host.errors import FieldsideError
from fieldside.host.league.messages import FiraPacket
from fieldside.host.radio.fira_output import FiraOutput
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team import apply_custom_roles
from fieldside.robot.safety import ROLE_FAULT
from support.boards.firmware import create_firmware_config
from support.controller_harness import VSSS
from support.live_harness import LiveHarness

SOURCE = """\
def goalkeeper(player, world, chassis, playbook):
    player.speed_mm_s = 1000 // (abs(world.x_mm[10] - 123) + abs(world.y_mm[10]))
"""
TEAM = apply_custom_roles(resolve_team("rule", VSSS), OwnRoles(file_name="mine.py", source=SOURCE))
EXPECTED = "mine.py, line 2: role goalkeeper"


def test_robot_reports_role_fault_over_radio(caplog):
    harness = LiveHarness(team=TEAM)
    harness.robot = create_firmware_config(team=TEAM)
    harness.robot_firmware, harness.ball = harness.robot.create_firmware(), (0.123, 0)
    assert harness.run_for_ms(5000)[-1] == ROLE_FAULT
    assert [EXPECTED in notice for notice in caplog.messages] == [True]


def test_role_fault_ends_simulated_play_with_zero_wheel_speeds():
    harness, packets = LiveHarness(team=TEAM), []
    harness.session.output = FiraOutput(packets.append, VSSS, 0.02, {harness.side: range(3)})
    harness.ball = (0.123, 0)
    with pytest.raises(FieldsideError, match=EXPECTED):
        harness.run_for_ms(1000)
    harness.session.send_halt(harness.now_s)
    commands = FiraPacket.FromString(packets[-1]).cmd.robot_commands
    assert [(command.wheel_left, command.wheel_right) for command in commands] == [(0, 0)] * 3
