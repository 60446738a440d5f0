"""Samples one robot's potential field and motion over the pitch, with the firmware's code."""

import math
from typing import Any

from ...robot.control.boundaries import attenuate_field_at_bounds, update_position_bounds
from ...robot.control.potential_fields import (
    add_gaussians,
    add_robot_fields,
    add_wall_field,
    set_force,
)
from ...robot.controller import Controller, run_behaviour
from ...robot.network.policy_role import PolicyState
from ...robot.numeric.fixed_point import TURN
from ...robot.playbook import BY_COMPACT_STATE, BY_THESIS_STATE, Playbook
from ...robot.player import FORCE_X, FORCE_Y, POTENTIAL, Player
from ...robot.policy.role_assignment import (
    POLICY_ACTION,
    RoleAssignment,
    assign_roles,
    extract_features,
)
from ...robot.policy.tile_coding import compute_action_value
from ...robot.world import BALL, BALL_SEEN, FIRST_OPPONENT, MAX_ROBOTS, World
from ..control.coach import quantise_world
from ..control.factories import create_chassis, create_playbook
from ..errors import FieldsideError
from ..formations import fit_formations
from ..recording.world_snapshot import WorldSnapshot, get_robots
from ..specs import Setup
from ..teams.team import Team
from ..tracking.team_view import TeamView
from ..tracking.tracker import TOP_SPEED_M_S

_COLUMN_COUNT = 24


def _build_robot_world(
    snapshot: WorldSnapshot, colour: int, direction: int, playbook: Playbook
) -> World:
    view, world = TeamView(), World()
    teammates = {
        entry["id"]: entry
        for entry in get_robots(snapshot, colour)
        if 0 <= entry["id"] < MAX_ROBOTS
    }
    opponents = dict(enumerate(get_robots(snapshot, 1 - colour)[:MAX_ROBOTS], FIRST_OPPONENT))
    ball = snapshot.get("ball")
    for slot, entry in (teammates | opponents | ({BALL: ball} if ball else {})).items():
        estimate = view.objects[slot]
        estimate.known = 1
        estimate.x_m, estimate.y_m = direction * entry["x_m"], direction * entry["y_m"]
        estimate.vx_m_s, estimate.vy_m_s = (
            direction * min(max(speed_m_s, -TOP_SPEED_M_S), TOP_SPEED_M_S)
            for speed_m_s in (entry.get("vx_m_s", 0), entry.get("vy_m_s", 0))
        )
        estimate.heading_rad = entry.get("heading_rad", 0) + (direction < 0) * math.pi
    quantise_world(world, view, playbook.pitch)
    return world


def _evaluate_formations(
    team: Team, robot_count: int, assignment: RoleAssignment, playbook: Playbook
) -> list[dict[str, Any]]:
    policy, robots = playbook.policy, assignment.lineup.count + (assignment.lineup.keeper >= 0)
    if policy.kind not in (BY_THESIS_STATE, BY_COMPACT_STATE) or not policy.tiles.tiling_count:
        return []
    return [
        {
            "name": "".join(role[0].upper() for role in formation[:robots]),
            "value": compute_action_value(
                policy.table, policy.actions, assignment.cells, policy.tiles.tiling_count, action
            ),
        }
        for action, formation in enumerate(fit_formations(team.formations, robot_count))
    ]


def _sample_field(
    controller: Controller, playbook: Playbook, x_mm: int, y_mm: int
) -> tuple[int, ...]:
    """Return (potential, course in degrees, speed in percent, spin) for the robot at a position."""
    world, chassis, gains = controller.world, controller.chassis, playbook.gains
    player = controller.player = Player()
    player.x_mm = world.x_mm[chassis.robot_id] = x_mm
    player.y_mm = world.y_mm[chassis.robot_id] = y_mm
    player.ball_x_mm, player.ball_y_mm = world.x_mm[BALL], world.y_mm[BALL]
    player.heading = world.heading[chassis.robot_id]
    update_position_bounds(player, chassis.radius_mm, playbook.pitch)
    controller.policy_state = PolicyState()  # or the previous sample would imply a velocity
    if run_behaviour(controller, playbook):
        # A network sets no force: show its direction of travel, deflected by its turn.
        drive = controller.drive
        forward_mm_s, turn_mm_s = drive.target_forward_mm_s, drive.target_turn_mm_s
        course = math.tau * player.heading / TURN + math.pi * (forward_mm_s < 0)
        course += math.atan2(turn_mm_s, abs(forward_mm_s))
        player.speed_mm_s = abs(forward_mm_s)
    else:
        if player.fault_code:  # the motors would stop
            player.speed_mm_s = player.spin = 0
        attenuate_field_at_bounds(player, gains.wall_slide_mm)
        course = math.atan2(player.field[FORCE_Y], player.field[FORCE_X])
    field = controller.assignment.field
    set_force(field, 0, 0)
    add_gaussians(field, x_mm, y_mm, world, BALL_SEEN, -gains.ball_strength, gains.ball_width_mm)
    add_robot_fields(field, x_mm, y_mm, chassis.robot_id, world, playbook)
    add_wall_field(
        field, y_mm, playbook.pitch.half_width_mm, gains.wall_strength, gains.wall_width_mm
    )
    speed = 100 * player.speed_mm_s // chassis.top_speed_mm_s
    return field[POTENTIAL], round(math.degrees(course)), speed, player.spin


def compute_field_map(
    team: Team,
    setup: Setup,
    snapshot: WorldSnapshot,
    colour: int,
    robot_id: int,
    with_cells: bool = True,
) -> dict[str, Any]:
    """Return the field's cells, the formations' values and the roles, for the page.

    Cells run in rows from the corner at -x, -y. A robot with no role gets the team's choice.
    """
    direction = 1 if bool(snapshot["blue_attacks_plus_x"]) != bool(colour) else -1
    empty_map: dict[str, Any] = {"cells": [], "formations": [], "roles": {}}
    try:
        playbook, controller = create_playbook(team, setup), Controller()
    except FieldsideError:  # a recording still opens if its team's roles are now rejected
        return empty_map
    controller.chassis = create_chassis(setup.robot, robot_id, 0)
    world = controller.world = _build_robot_world(snapshot, colour, direction, playbook)
    if not (world.seen & BALL_SEEN and world.seen >> robot_id & 1):
        return empty_map
    assignment = controller.assignment
    extract_features(assignment, world, playbook)
    assign_roles(assignment, playbook, POLICY_ACTION)
    recorded_roles = {entry["id"]: entry.get("role", "") for entry in get_robots(snapshot, colour)}
    for teammate_id, role in enumerate(assignment.roles):
        world.role[teammate_id] = team.role_codes.get(recorded_roles.get(teammate_id, ""), role)
    controller.runs_program = int(team.programs is not None)
    roles = {} if team.programs else dict(enumerate(map(team.get_role_name, world.role)))
    pitch = playbook.pitch
    row_count = round(_COLUMN_COUNT * pitch.half_width_mm / pitch.half_length_mm)
    cells = []
    for row in range(row_count if with_cells else 0):
        for column in range(_COLUMN_COUNT):
            x_mm = direction * round(pitch.half_length_mm * ((2 * column + 1) / _COLUMN_COUNT - 1))
            y_mm = direction * round(pitch.half_width_mm * ((2 * row + 1) / row_count - 1))
            potential, degrees, speed, spin = _sample_field(controller, playbook, x_mm, y_mm)
            cells.append((potential, degrees + 180 * (direction < 0), speed, spin))
    formations = _evaluate_formations(team, setup.pitch.robots_per_side, assignment, playbook)
    return {"columns": _COLUMN_COUNT, "cells": cells, "formations": formations, "roles": roles}
