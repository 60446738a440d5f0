"""One controller tick on a hand-written scene, for tests of single skills. Lengths are in mm."""

import math
from dataclasses import replace

from fieldside.host.teams.loader import resolve_team
from fieldside.robot.player import FORCE_X, FORCE_Y
from fieldside.robot.world import ATTACKER
from support.controller_harness import VSSS, ControllerHarness, FakeHost, create_world

CHAMPION = resolve_team("champion", VSSS)


def run_skill_tick(
    ball,
    *teammates,
    role=ATTACKER,
    opponents=(),
    velocity=(0, 0),
    teammate_role=None,
    gains=(),
    chassis=(),
    player=(),
    team=CHAMPION,
):
    """Return robot 0's `Player` after one tick. `teammates` are (x, y) or (x, y, heading_degrees).

    `gains`, `chassis` and `player` override fields of those objects beforehand.
    """
    host, harness = (
        FakeHost(),
        ControllerHarness(team=replace(team, gains=team.gains | dict(gains))),
    )
    vars(harness.controller.chassis).update(chassis)
    vars(harness.controller.player).update(player)
    poses = [(x, y, sum(heading) * 4096 // 360 % 4096) for x, y, *heading in teammates]
    world = create_world(ball, poses, opponents, role, velocity)
    if teammate_role is not None:
        world.role[1] = teammate_role
    harness.step(host.build_session_frame() + host.build_world_frame(world))
    return harness.controller.player


def compute_force_degrees(player):
    """Return the direction of `player`'s force, anticlockwise from +x."""
    return math.degrees(math.atan2(player.field[FORCE_Y], player.field[FORCE_X]))


def build_cases(cases):
    """Return `parametrize`'s keywords for a mapping from test id to arguments."""
    return {"argvalues": list(cases.values()), "ids": list(cases)}
