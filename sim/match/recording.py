"""Convert a simulated match to recording messages. The home side is blue."""

from collections.abc import Sequence
from typing import Any

from ...host.control.controller_group import MotorCommand
from ...host.recording.mcap_io import Recorder
from ...host.recording.world_snapshot import STATE_NAMES, WorldSnapshot, build_world_snapshot
from ...host.teams.side_config import SideConfig
from ...robot.controller import TICK_MS
from ...robot.world import BALL, MAX_ROBOTS
from ..sensors.camera_model import build_detection_frame
from ..sensors.link_model import read_arriving_bytes
from .loop import MatchState


def capture_world_snapshot(state: MatchState, configs: Sequence[SideConfig]) -> WorldSnapshot:
    """Return the ground truth of `state`, in the format of live play's tracked world."""
    bodies: Any = state.bodies.slots
    teams = [
        [
            (
                robot_id,
                bodies[config.colour * MAX_ROBOTS + robot_id],
                config.team.get_role_name(controller.world.role[robot_id]) if config.team else "",
            )
            for robot_id, controller in enumerate(side.controllers[: side.robot_count])
        ]
        for config, side in zip(configs, state.sides, strict=True)
    ]
    return build_world_snapshot(
        int(state.ticks) * TICK_MS / 1000,
        bodies[BALL],
        teams,
        STATE_NAMES[state.sides[0].coach.state],
        state.referee.goals,
        state.referee.home_direction,
    )


def record_tick(recorder: Recorder, configs: list[SideConfig], state: MatchState) -> None:
    """Write one tick's detections, world and commands. An `on_control` callback of a match."""
    detections = state.sides[0].link.detection_buffer
    recorder.write_detections(build_detection_frame(detections), float(detections.time_s))
    recorder.write_world(capture_world_snapshot(state, configs))
    for config in (config for config in configs if config.team):
        side, first_slot = state.sides[config.colour], config.colour * MAX_ROBOTS
        drivetrains = state.bodies.drivetrains[first_slot : first_slot + side.robot_count]
        commands = [
            MotorCommand(
                int(motors.left_duty_permille), int(motors.right_duty_permille), motors.kick
            )
            for motors in drivetrains
        ]
        payload = read_arriving_bytes(side.link, state.ticks)
        now_ms = int(state.ticks) * TICK_MS
        recorder.write_commands(config.colour, payload, now_ms, int(side.received_bits), commands)
