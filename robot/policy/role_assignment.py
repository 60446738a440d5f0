"""Role assignment, shared by the coach and by robots that select their own roles.

The result depends on the frame alone, so robots that received the same frame agree. Compiled by
numba and the transpiler.
"""

from ..numeric.arrays import IntArray, zeros
from ..playbook import BY_BIDDING, BY_RULE, BY_THESIS_STATE, MAX_FEATURES, MAX_TILINGS, Playbook
from ..world import ATTACKER, DEFENDER, MAX_ROBOTS, ROLE_COUNT, World
from .player_order import Lineup, reassign_keeper, select_nearest, update_lineup
from .state_features import compute_bid, extract_compact_features, extract_thesis_features
from .tile_coding import find_active_tiles, find_best_action

POLICY_ACTION = -1


class RoleAssignment:
    """The features, active tiles, action and roles of one decision."""

    def __init__(self) -> None:
        self.lineup = Lineup()
        self.features = zeros(MAX_FEATURES)
        self.cells = zeros(MAX_TILINGS)
        self.field = zeros(3)
        self.negated_bids = zeros(MAX_ROBOTS)  # by id: negated so that the best bid is the minimum
        self.action = 0
        self.roles = zeros(MAX_ROBOTS)


def extract_features(assignment: RoleAssignment, world: World, playbook: Playbook) -> None:
    """Update `assignment`'s lineup, features and active tiles from `world`."""
    lineup = assignment.lineup
    policy = playbook.policy
    update_lineup(lineup, world, playbook.pitch)
    if policy.kind == BY_THESIS_STATE:
        extract_thesis_features(assignment.features, assignment.field, lineup, world, playbook)
    elif policy.kind == BY_RULE:
        # Figure 4-17 is formation 0 for this order: nearest the ball, then nearest home.
        select_nearest(lineup, 0, lineup.ball_mm)
        select_nearest(lineup, 1, lineup.home_mm)
    elif policy.kind == BY_BIDDING:
        for index in range(lineup.count):
            teammate = lineup.players[index]
            assignment.negated_bids[teammate] = -compute_bid(
                teammate, lineup, world, playbook.pitch
            )
        select_nearest(lineup, 0, assignment.negated_bids)
        select_nearest(lineup, 1, lineup.home_mm)
    elif lineup.count:
        hysteresis_mm = (playbook.pitch.half_length_mm * playbook.gains.keeper_loyalty_share) >> 10
        reassign_keeper(lineup, hysteresis_mm)
        select_nearest(lineup, 0, lineup.ball_mm)
        select_nearest(lineup, 1, lineup.ball_mm)
        select_nearest(lineup, 2, lineup.home_mm)
        extract_compact_features(assignment.features, lineup, world, playbook.pitch)
    find_active_tiles(policy.tiles, assignment.features, assignment.cells)


def _apply_formation(roles: IntArray, lineup: Lineup, formations: bytearray, action: int) -> None:
    """Write `roles`. A formation lists the keeper's role, then the field players' in order."""
    attacker_count = 0
    for index in range(-1 if lineup.keeper >= 0 else 0, lineup.count):
        role = formations[action * MAX_ROBOTS + 1 + index]
        if role == ATTACKER or role >= ROLE_COUNT:
            attacker_count += 1
        elif attacker_count == 0 and index == lineup.count - 1:
            role = ATTACKER  # a team too small for the whole row still needs an attacker
        roles[lineup.players[index] if index >= 0 else lineup.keeper] = role


def assign_roles(assignment: RoleAssignment, playbook: Playbook, action: int) -> None:
    """Write the roles of `action`, or the best for POLICY_ACTION. Call `extract_features` first."""
    policy = playbook.policy
    if action == POLICY_ACTION:
        action = find_best_action(
            policy.table, policy.actions, assignment.cells, policy.tiles.tiling_count
        )
    assignment.action = action
    for teammate in range(MAX_ROBOTS):  # the default, for a robot that becomes visible later
        assignment.roles[teammate] = DEFENDER
    _apply_formation(assignment.roles, assignment.lineup, policy.formations, action)
