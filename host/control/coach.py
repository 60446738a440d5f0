"""The coach: it assigns roles, learns from results and writes frames. numba compiles it."""

import math

from ...robot.numeric.arrays import zeros
from ...robot.numeric.fixed_point import TURN, clamp
from ...robot.playbook import MAX_ACTIONS, MAX_TILINGS, Pitch, Playbook, Tiles
from ...robot.policy.role_assignment import (
    POLICY_ACTION,
    RoleAssignment,
    assign_roles,
    extract_features,
)
from ...robot.policy.tile_coding import find_active_tiles
from ...robot.protocol.world_frame import decode_speed, encode_speed, encode_world
from ...robot.world import (
    ATTACKER,
    BALL,
    BALL_SEEN,
    CHOOSE_OWN_ROLE,
    FREE_BALL,
    GOAL_KICK,
    GOALKEEPER,
    KICK_OFF,
    MAX_ROBOTS,
    PENALTY,
    PLAY,
    PLAY_ON,
    SLOTS,
    World,
)
from ..learning.sarsa import (
    WEIGHTS,
    Learner,
    WeightsAndTraces,
    clear_traces,
    finish_episode,
    learn_transition,
)
from ..prng import Prng, next_uint32, sample_uniform
from ..tracking.team_view import TeamView
from .packet_builder import Broadcast, Packet, begin_packet, get_frame_seed
from .stall_detector import StallDetector, update_stalled_robots

_ANY_ROLE = -1


class Coach:
    """One side's role assignment and learning state."""

    def __init__(self) -> None:
        self.robots_per_side = 1
        self.robots_choose_roles = 0  # send positions only, and leave the roles to the robots
        self.fixed_roles = [_ANY_ROLE] * MAX_ROBOTS  # by id: a role that never changes
        self.external_action = POLICY_ACTION  # any other value is an external learner's action
        self.decision_ms = 0
        self.p_max = 1.0  # the fraction of decisions that are greedy
        self.temperature = 0.0  # above 0, Boltzmann exploration replaces P_max
        self.learning = 0
        self.learns_greedy_values = 0  # Q(λ) instead of Sarsa(λ)
        self.shaping = 0.0  # in goals: the potential of a ball on their goal line
        self.action_values = [0.0] * MAX_ACTIONS
        self.step_size = 0.0
        self.penalty_worth = 0.0  # in goals; at 0, a foul that prevents a goal has no cost
        self.learner = Learner()
        # Tiles for the part of the value that every action shares. It cannot change a choice, so
        # it is not flashed, but it reduces the variance of the action-specific weights.
        self.shared_tiles = Tiles()
        self.shared_step_size = 0.0
        self.shared_cells = zeros(MAX_TILINGS)
        self.rng = Prng()
        self.world = World()
        self.choice = RoleAssignment()
        self.stall_detector = StallDetector()
        self.decision = 0
        self.next_decision_ms = 0
        self.state = 0


def _round_half_up(value: float) -> int:
    return math.floor(value + 0.5)


def quantise_world(world: World, team_view: TeamView, pitch: Pitch) -> None:
    """Set `world` from `team_view` exactly as a robot decodes it, so both assign equal roles."""
    world.seen = 0
    for slot in range(SLOTS):
        estimate = team_view.objects[slot]
        world.seen |= estimate.known << slot
        world.x_mm[slot] = estimate.known * clamp(
            _round_half_up(estimate.x_m * 1000), pitch.limit_x_mm
        )
        world.y_mm[slot] = estimate.known * clamp(
            _round_half_up(estimate.y_m * 1000), pitch.limit_y_mm
        )
        if slot < MAX_ROBOTS:
            world.heading[slot] = (
                4 * _round_half_up(estimate.heading_rad * (TURN / 4 / math.tau)) % TURN
            )
    ball = team_view.objects[BALL]
    world.ball_vx_mm_s = decode_speed(encode_speed(_round_half_up(ball.vx_m_s * 1000)))
    world.ball_vy_mm_s = decode_speed(encode_speed(_round_half_up(ball.vy_m_s * 1000)))


def _find_best_learned_action(coach: Coach, playbook: Playbook, memory: WeightsAndTraces) -> int:
    policy = playbook.policy
    values = coach.action_values
    best_action = 0
    for action in range(policy.actions):
        values[action] = 0.0
        for tiling in range(policy.tiles.tiling_count):
            values[action] += memory[WEIGHTS, coach.choice.cells[tiling] * policy.actions + action]
        if values[action] > values[best_action]:
            best_action = action
    return best_action


def _sample_boltzmann_action(coach: Coach, actions: int, best_action: int) -> int:
    """Sample by weighted reservoir, which needs one pass and no array."""
    sampled_action = best_action
    total_weight = 0.0
    for action in range(actions):
        value_gap = coach.action_values[action] - coach.action_values[best_action]
        weight = math.exp(value_gap / coach.temperature)
        total_weight += weight
        if sample_uniform(coach.rng) * total_weight < weight:
            sampled_action = action
    return sampled_action


def _update_learner(coach: Coach, playbook: Playbook, memory: WeightsAndTraces) -> None:
    policy = playbook.policy
    assignment = coach.choice
    active_features = coach.learner.active_features
    tilings = policy.tiles.tiling_count
    for tiling in range(tilings):
        active_features[tiling] = assignment.cells[tiling] * policy.actions + assignment.action
        coach.learner.step_sizes[tiling] = coach.step_size / tilings
    find_active_tiles(coach.shared_tiles, assignment.features, coach.shared_cells)
    shared_tilings = coach.shared_tiles.tiling_count
    for tiling in range(shared_tilings):
        active_features[tilings + tiling] = (
            policy.tiles.cell_count * policy.actions + coach.shared_cells[tiling]
        )
        coach.learner.step_sizes[tilings + tiling] = coach.shared_step_size / shared_tilings
    coach.learner.active_count = tilings + shared_tilings
    coach.learner.potential = coach.shaping * coach.world.x_mm[BALL] / playbook.pitch.half_length_mm
    learn_transition(coach.learner, memory, 0.0)


def _choose_formation(coach: Coach, playbook: Playbook, memory: WeightsAndTraces) -> None:
    seen_bits = coach.world.seen
    coach.world.seen &= ~coach.stall_detector.stalled_bits
    extract_features(coach.choice, coach.world, playbook)
    coach.world.seen = seen_bits
    actions = playbook.policy.actions
    action = best_action = (
        _find_best_learned_action(coach, playbook, memory) if coach.learning else POLICY_ACTION
    )
    if coach.external_action != POLICY_ACTION:
        action = coach.external_action
    elif coach.temperature > 0:
        action = _sample_boltzmann_action(coach, actions, best_action)
    elif sample_uniform(coach.rng) >= coach.p_max:
        action = next_uint32(coach.rng) % actions
    if coach.learns_greedy_values:
        coach.learner.greedy_value_gap = (
            coach.action_values[best_action] - coach.action_values[action]
        )
    assign_roles(coach.choice, playbook, action)
    if coach.learning and coach.state == PLAY and coach.choice.lineup.count:
        _update_learner(coach, playbook, memory)
    for robot_id in range(MAX_ROBOTS):
        if coach.stall_detector.stalled_bits >> robot_id & 1:  # an attacker's motion clears it
            coach.choice.roles[robot_id] = ATTACKER
    coach.decision ^= 1


def fix_keeper(coach: Coach, keeper_id: int | None) -> None:
    """Keep robot `keeper_id`, if any, in goal, and free every other robot's role."""
    for robot_id in range(MAX_ROBOTS):
        coach.fixed_roles[robot_id] = GOALKEEPER if robot_id == keeper_id else _ANY_ROLE


def _apply_fixed_roles(coach: Coach) -> None:
    """A robot with a fixed role swaps with any unconstrained robot that was assigned it."""
    roles = coach.world.role
    for robot_id in range(MAX_ROBOTS):
        fixed_role = coach.fixed_roles[robot_id]
        if fixed_role == _ANY_ROLE:
            continue
        for other_id in range(MAX_ROBOTS):
            if roles[other_id] == fixed_role and coach.fixed_roles[other_id] == _ANY_ROLE:
                roles[other_id] = roles[robot_id]
                break
        roles[robot_id] = fixed_role


def reward_restart(
    coach: Coach, memory: WeightsAndTraces, restart_type: int, is_ours: bool
) -> None:
    """Update `memory` for the play that ended in `restart_type`, ours if `is_ours`.

    A kick-off follows a goal. A free ball has no reward.
    """
    sign = 1.0 if is_ours else -1.0
    if restart_type == KICK_OFF:
        finish_episode(coach.learner, memory, -sign)
    elif restart_type == PENALTY:
        finish_episode(coach.learner, memory, sign * coach.penalty_worth)
    elif restart_type == GOAL_KICK:
        finish_episode(coach.learner, memory, 0.0)


def set_restart(coach: Coach, restart_type: int, is_ours: bool) -> None:
    """Set the restart that frames carry from now on. A free ball has no taker."""
    coach.world.restart_type = restart_type
    coach.world.restart_is_ours = int(is_ours and restart_type not in (PLAY_ON, FREE_BALL))


def set_game_state(coach: Coach, memory: WeightsAndTraces, state: int) -> None:
    """Set the state that frames carry. Clear the traces, and make a decision due."""
    clear_traces(coach.learner, memory)
    coach.state = state
    coach.next_decision_ms = 0


def decide_if_due(coach: Coach, playbook: Playbook, memory: WeightsAndTraces, now_ms: int) -> None:
    """Assign roles from `coach.world`, if a decision is due and the ball is seen."""
    if now_ms >= coach.next_decision_ms and coach.world.seen & BALL_SEEN:
        coach.next_decision_ms = now_ms + coach.decision_ms
        if playbook.gains.teamwork_switch and coach.state == PLAY:
            update_stalled_robots(coach.stall_detector, coach.world, playbook.pitch, now_ms)
        _choose_formation(coach, playbook, memory)


def write_packet(coach: Coach, broadcast: Broadcast, packet: Packet, now_ms: int) -> None:
    """Write `coach.world` and the current roles into `packet`."""
    world = coach.world
    for robot_id in range(MAX_ROBOTS):
        world.role[robot_id] = (
            CHOOSE_OWN_ROLE if coach.robots_choose_roles else coach.choice.roles[robot_id]
        )
    _apply_fixed_roles(coach)
    begin_packet(broadcast, packet, coach.state, coach.decision, now_ms)
    header = broadcast.header
    packet.length = encode_world(
        packet.buffer,
        packet.length,
        world,
        coach.robots_per_side,
        header,
        get_frame_seed(broadcast),
    )
