"""Runs a user's roles on random worlds, so that most faults are reported before a match."""

import random
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...robot.chassis import Chassis
from ...robot.control.boundaries import update_position_bounds
from ...robot.numeric.fixed_point import TURN
from ...robot.playbook import Playbook
from ...robot.player import Player
from ...robot.world import BALL, BALL_SEEN, MAX_ROBOTS, SLOTS, World
from ..errors import FieldsideError
from ..transpiler.transpiler import RUN_TIME_INTEGER, transpile_module
from .faults import RoleFaultError, describe_file_fault
from .hints import find_misuses
from .instrument import instrument_roles
from .role_file import RoleFile
from .subset_validator import RoleFileError, parse_source

_WORLD_COUNT = 300
_MAX_TRIAL_STEPS = 3_000_000  # fewer worlds for slow roles, so that loading stays quick
_MAX_BALL_SPEED_MM_S = 4000
_USER_CODE_ERRORS = (
    ArithmeticError,
    LookupError,
    NameError,
    TypeError,
    ValueError,
    AttributeError,
    RecursionError,
)
_validated_dispatchers: dict[RoleFile, Any] = {}


def _randomise_world(
    player: Player, world: World, robot_id: int, playbook: Playbook, rng: random.Random
) -> None:
    def sample_value(limit: int) -> int:
        return rng.choice((-limit, 0, limit, *(rng.randint(-limit, limit) for _ in range(3))))

    world.seen = rng.getrandbits(SLOTS) | BALL_SEEN | 1 << robot_id
    for slot in range(SLOTS):
        world.x_mm[slot] = sample_value(playbook.pitch.limit_x_mm)
        world.y_mm[slot] = sample_value(playbook.pitch.limit_y_mm)
    world.ball_vx_mm_s = sample_value(_MAX_BALL_SPEED_MM_S)
    world.ball_vy_mm_s = sample_value(_MAX_BALL_SPEED_MM_S)
    player.x_mm, player.y_mm = world.x_mm[robot_id], world.y_mm[robot_id]
    player.ball_x_mm, player.ball_y_mm = world.x_mm[BALL], world.y_mm[BALL]
    player.heading = world.heading[robot_id] = rng.randrange(TURN)
    player.step_ms = 25


@contextmanager
def _locate_errors(file: RoleFile) -> Iterator[None]:
    """Convert an error in a user's code to RoleFileError, with its line in `file`."""
    try:
        yield
    except SyntaxError as error:
        raise RoleFileError(file.file_name, error.lineno, error.msg) from None
    except _USER_CODE_ERRORS as error:
        frames = reversed(traceback.extract_tb(error.__traceback__))
        line = next((frame.lineno for frame in frames if frame.filename == file.path), None)
        raise RoleFileError(file.file_name, line, str(error)) from None


def load_unchecked_roles(file: RoleFile) -> Any:
    """Return the role dispatcher as in release 0.1.0, with no run-time checks."""
    with _locate_errors(file):
        return _locate_errors(file)(file.load_unchecked_dispatcher())


def dry_run_roles(file: RoleFile, playbook: Playbook, chassis: Chassis) -> Any:
    """Return the instrumented role dispatcher. Raise if a role faults on a random world."""
    if file in _validated_dispatchers:
        return _validated_dispatchers[file]
    checked = instrument_roles(file)
    player, world, rng = Player(), World(), random.Random(0)
    # The transpiler validates types. It gets the original source, so that its errors quote that.
    arguments = (RUN_TIME_INTEGER, player, world, chassis, playbook)
    try:
        with _locate_errors(file):
            dispatcher = file.load_unchecked_dispatcher()
            transpile_module(dispatcher, arguments, (chassis, playbook), {}, "plain")
    except FieldsideError:
        if misuse := next(find_misuses(parse_source(file.source, file.file_name)), None):
            raise RoleFileError(file.file_name, *misuse) from None
        raise
    for world_index in range(min(_WORLD_COUNT, _MAX_TRIAL_STEPS // max(checked.step_count, 1))):
        chassis.robot_id = world_index % MAX_ROBOTS
        _randomise_world(player, world, chassis.robot_id, playbook, rng)
        update_position_bounds(player, chassis.radius_mm, playbook.pitch)
        for code in file.codes.values():
            with _locate_errors(file):
                checked.dispatcher(code, player, world, chassis, playbook)
            if player.fault_code:
                raise RoleFaultError(
                    describe_file_fault(file, player.fault_code, player.fault_value)
                )
    return _validated_dispatchers.setdefault(file, checked.dispatcher)
