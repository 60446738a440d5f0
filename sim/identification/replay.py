"""Replays windows through the simulator's own forces and physics."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...host.config.parameters import replace_values
from ...host.config.pitches import DEFAULT_PITCH, PITCHES
from ...host.jit.compiler import Compiler, rebind_globals
from ...host.jit.records import convert_to_records, copy_numbers
from ...host.specs import Setup
from ...robot.world import BALL
from ..physics import chipmunk_direct
from ..physics.dynamics import SUBSTEP_S, SUBSTEPS, TICK_S, Bodies, add_robot, set_pose
from ..physics.forces import update_forces
from ..physics.pymunk_space import PhysicsSpace, step_space
from .commands import CommandTrack, FloatArray
from .windows import FORWARD, HEADING, LEFT_DUTY, SHIFT_X, SIDEWAYS, SPIN, Windows, X, Y

_PARKING_M = 10.0  # a position outside the walls
# The commands arrive delayed and calibrated, and a random deflection cannot be repeated.
_REPLAY_VALUES = {
    **dict.fromkeys(("robot.left_trim", "robot.right_trim"), 1),
    **dict.fromkeys(("robot.left_reversed", "robot.right_reversed"), False),
    **dict.fromkeys(("robot.dead_time_s", "ball.deflection_rad"), 0),
}


def _start_window(bodies: Bodies, space: Any, slots: NDArray[np.int64], states: FloatArray) -> None:
    # One step apart from everything clears the contact corrections of the previous window.
    for slot in slots:
        set_pose(bodies, slot, _PARKING_M + slot, _PARKING_M, 0.0)
    step_space(space, bodies)
    for index, slot in enumerate(slots):
        set_pose(bodies, slot, states[index, X], states[index, Y], states[index, HEADING])
        body = bodies.slots[slot]
        cosine, sine = math.cos(body.heading_rad), math.sin(body.heading_rad)
        body.vx_m_s = states[index, FORWARD] * cosine - states[index, SIDEWAYS] * sine
        body.vy_m_s = states[index, FORWARD] * sine + states[index, SIDEWAYS] * cosine
        body.spin_rad_s = states[index, SPIN]
    model, ball = bodies.ball_model, bodies.slots[BALL]
    model.roll_x_m_s = model.free_vx_m_s = ball.vx_m_s
    model.roll_y_m_s = model.free_vy_m_s = ball.vy_m_s


def _run_windows(
    records: Any,
    space: Any,
    slots: NDArray[np.int64],
    states: FloatArray,
    commands: NDArray[np.int64],
    substep_counts: NDArray[np.int64],
    poses: FloatArray,
) -> None:
    """Write `poses` by window, substep and body. `commands` is by window, body and substep."""
    bodies = records[0]
    for window in range(len(states)):
        _start_window(bodies, space, slots, states[window])
        for substep in range(substep_counts[window]):
            for index, slot in enumerate(slots):
                body = bodies.slots[slot]
                poses[window, substep, index, X] = body.x_m
                poses[window, substep, index, Y] = body.y_m
                poses[window, substep, index, HEADING] = body.heading_rad
                if slot != BALL:
                    drivetrain = bodies.drivetrains[slot]
                    drivetrain.left_duty_permille = commands[window, index, substep, 0]
                    drivetrain.right_duty_permille = commands[window, index, substep, 1]
                    drivetrain.kick = commands[window, index, substep, 2]
            update_forces(bodies)
            step_space(space, bodies)


def _compute_forces(records: Any) -> None:
    update_forces(records[0])


@cache
def _create_template() -> Any:
    return convert_to_records(Bodies(PITCHES[DEFAULT_PITCH]))


@cache
def _load_runner(is_direct: bool) -> Callable[..., None]:
    """Return `_run_windows`, compiled whole if `is_direct`, and otherwise only in its forces."""
    compiler = Compiler({step_space: chipmunk_direct.step_space}, "the replay")
    example = _create_template()
    if is_direct:
        dimensions = ((1, np.int64), (1, np.int64), (3, float), (4, np.int64), (1, np.int64))
        arrays = [np.zeros((1,) * count, dtype) for count, dtype in (*dimensions, (4, float))]
        run_windows = compiler.compile_entry_point(_run_windows, example, *arrays)
        return lambda records, space, *arguments: run_windows(
            records, chipmunk_direct.build_address_array(space), *arguments
        )
    compute_forces = compiler.compile_entry_point(_compute_forces, example)
    structure: Any = np.ctypeslib.as_ctypes_type(example.dtype)

    def run_portably(records: Any, *arguments: Any) -> None:
        overrides: dict[object, object] = {update_forces: lambda _: compute_forces(records)}
        loop = rebind_globals(_run_windows, lambda value: overrides.get(value, value))
        loop([structure.from_buffer(records)], *arguments)

    return run_portably


def _create_world(setup: Setup, robot_count: int) -> tuple[Any, PhysicsSpace]:
    """Return the bodies, as a record, and their space. The ball starts outside the walls."""
    setup = replace_values(setup, _REPLAY_VALUES)
    bodies, robots = Bodies(setup), dict.fromkeys(range(robot_count), setup.robot)
    set_pose(bodies, BALL, -_PARKING_M, -_PARKING_M, 0.0)
    records = _create_template().copy()
    for slot in robots:
        add_robot(bodies, slot, setup.robot, setup.ball)
        copy_numbers(bodies.drivetrains[slot], records[0]["drivetrains"][slot])
    for slot in (*robots, BALL):
        copy_numbers(bodies.slots[slot], records[0]["slots"][slot])
    copy_numbers(bodies.ball_model, records[0]["ball_model"])
    return records, PhysicsSpace(setup, robots)


class Replay:
    """Predicts the poses at the frames of `windows`, whose commands are on `track`."""

    def __init__(self, windows: Windows, track: CommandTrack) -> None:
        self.windows, self._track = windows, track
        self._robot_count = windows.poses.shape[2] - windows.has_ball
        self._slots = np.array([*range(self._robot_count), *[BALL] * windows.has_ball], np.int64)
        positions = np.nan_to_num(windows.times_s) / SUBSTEP_S
        # Each frame interpolates between two substeps, or two ticks as a simulated camera does.
        phases_s = windows.tick_phases_s[:, None]
        self._substeps = (positions + 1e-6).astype(np.int64)
        self._next_substeps = self._substeps + np.where(phases_s > 0, SUBSTEPS, 1)
        fractions = np.where(phases_s > 0, phases_s / TICK_S, positions - self._substeps)
        self._fractions = fractions[..., None, None]
        self._substep_counts = self._next_substeps.max(axis=1) + 1
        self._command_starts_s = windows.command_starts_s[:, : self._robot_count] - phases_s
        self._is_after_contact = windows.times_s > windows.contact_ends_s[:, None]
        # Commands are sharpest at whole substeps of delay, which makes a local minimum of each.
        # Averaging over these changes to the delay, in substeps, removes them.
        self.delay_dithers: tuple[float, ...] = (0,)
        self._world: tuple[Setup, Any, PhysicsSpace] | None = None  # of the latest set-up
        self._commands_by_delay: tuple[tuple[float, ...], FloatArray] = ((), np.zeros(0))

    def _get_commands(self, delay_s: float, states: FloatArray) -> NDArray[np.int64]:
        delays_s = tuple(delay_s + SUBSTEP_S * dither for dither in self.delay_dithers)
        cached_delays_s, commands = self._commands_by_delay
        if cached_delays_s != delays_s:
            starts_s = self._command_starts_s - np.reshape(delays_s, (-1, 1, 1))
            means = self._track.compute_substep_means(starts_s, int(self._substep_counts.max()))
            self._commands_by_delay = delays_s, (commands := means.mean(axis=0))
        offsets = np.zeros((len(states), self._robot_count, 3))
        offsets[..., :2] = states[:, : self._robot_count, LEFT_DUTY:SHIFT_X]
        return np.ascontiguousarray(np.rint(commands + offsets[:, :, None]), np.int64)

    def predict_poses(self, setup: Setup, states: FloatArray) -> FloatArray:
        """Return the poses by window, frame and body, from the initial `states`."""
        delay_s = setup.link.latency_ms / 1000 + setup.robot.dead_time_s
        if self._world is None or self._world[0] is not setup:
            self._world = setup, *_create_world(setup, self._robot_count)
        poses = np.zeros((len(states), self._substep_counts.max(), len(self._slots), 3))
        _load_runner(chipmunk_direct.SUPPORTED)(
            *self._world[1:],
            self._slots,
            np.ascontiguousarray(states),
            self._get_commands(delay_s, states),
            self._substep_counts,
            poses,
        )
        rows = np.arange(len(states))[:, None]
        before, after = poses[rows, self._substeps], poses[rows, self._next_substeps]
        predicted: FloatArray = before + self._fractions * (after - before)
        predicted[:, :, -1, :2] += self._is_after_contact[..., None] * states[:, None, -1, SHIFT_X:]
        return predicted
