"""A version 1 team file's roles may use field names that have since changed."""

import json
from pathlib import Path

from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory

PATH = Path(__file__).with_name("0.1.0") / "own-roles.json"
TEMPLATE = """
from fieldside.robot.toolkit import ATTACKER, go_to, play_as

def sweeper(player, world, chassis, playbook):
    play_as(ATTACKER, player, world, chassis, playbook)
    meet_x_mm = player.{} + playbook.policy.tiles.{} + playbook.{}
    go_to(player, meet_x_mm - 100, player . {}, 0, chassis, playbook)
"""


def test_renamed_fields_are_migrated_and_play():
    values = json.loads(PATH.read_text("utf-8"))
    source = TEMPLATE.format("meet_x_mm", "tilings", "own_role_bits", "meet_y_mm")
    values["own_roles"]["source"] = source
    team = parse_team(json.dumps(values).encode(), PATH)
    expected = TEMPLATE.format(
        "intercept_x_mm", "tiling_count", "custom_role_bits", "intercept_y_mm"
    )
    assert parse_team(serialise_team(team).encode(), PATH).own_roles.source == expected
    match = Match(MatchFactory(team.setup, team, "idle", engine="python"), 0)
    match.run_ticks(20)
    controllers = match.state.sides[0].controllers[:3]
    (sweeper,) = (robot for robot in controllers if robot.world.role[robot.chassis.robot_id] == 4)
    assert sweeper.player.speed_mm_s > 0 and not sweeper.player.fault_code
