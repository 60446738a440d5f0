"""A robot that a setting keeps in goal."""

import pytest

from fieldside.robot.world import GOALKEEPER
from fieldside.sim.match.match import Match, run_match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from support.controller_harness import VSSS


@pytest.mark.parametrize("keeper_id", [0, 1, 2])
def test_fixed_keeper_starts_in_goal_and_alone_has_role(keeper_id):
    match = Match(MatchFactory(VSSS, SideOptions("champion", keeper_id=keeper_id), "rule", 20), 3)
    match.run_ticks(1)
    assert [body.x_m < -0.6 for body in match.state.bodies.slots[:3]].index(True) == keeper_id
    keeper_ids = set()

    def record_keepers(match):
        roles = match.state.sides[0].coach.world.role[:3]
        keeper_ids.add(tuple(index for index, role in enumerate(roles) if role == GOALKEEPER))

    run_match(match, record_keepers, tick_stride=10)
    assert keeper_ids == {(keeper_id,)}
