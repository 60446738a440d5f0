"""A user's roles in a compiled match. Separate compilation keeps the loop's cache valid."""

from functools import cache
from typing import Any

from numba.core.errors import NumbaError

from ...host.custom_roles.faults import RoleFaultError
from ...host.custom_roles.instrument import instrument_roles
from ...host.custom_roles.role_file import OwnRoles, RoleFile
from ...host.errors import FieldsideError
from ...host.jit.compiler import Compiler
from ...host.jit.intrinsics import call_with_records
from ...host.jit.records import convert_to_records
from ...robot.chassis import Chassis
from ...robot.playbook import Playbook, skip_custom_roles
from ...robot.player import Player
from ...robot.world import World
from .state_records import pack_playbook

_FAULT_MESSAGE = "a run-time check failed in a user's role"


def call_custom_role(
    role: int, player: Player, world: World, chassis: Chassis, playbook: Any
) -> None:
    """Override the robot's function in compiled code, where the dispatcher is an address.

    A fault ends the match at once, before a restart's halt can clear `player.fault_code`.
    """
    if call_with_records(playbook.dispatch_custom_role, role, player, world, chassis, playbook):
        raise RoleFaultError(_FAULT_MESSAGE)


def _try_own_role(
    role: int, player: Player, world: World, chassis: Chassis, playbook: Playbook
) -> int:
    """Return non-zero on a fault, since an exception cannot pass through a C function."""
    try:
        skip_custom_roles(role, player, world, chassis, playbook)
    except Exception:
        return 1
    return player.fault_code


def call_python_role(own_roles: OwnRoles, role: int, player: Player, *arguments: object) -> None:
    """Call `own_roles`' dispatcher in the Python engine. Raise RoleFaultError on a fault."""
    instrument_roles(own_roles.file).dispatcher(role, player, *arguments)
    if player.fault_code:
        raise RoleFaultError(_FAULT_MESSAGE)


@cache
def compile_dispatcher(file: RoleFile) -> Any:
    """Return `file`'s roles as a C callback. The cache keeps its `address` valid."""
    example = (
        *(convert_to_records(value)[0] for value in (Player(), World(), Chassis())),
        pack_playbook(Playbook()),
    )
    try:
        return Compiler(
            {skip_custom_roles: instrument_roles(file).dispatcher}, file.file_name
        ).compile_callback(_try_own_role, 0, *example)
    except NumbaError as error:
        raise FieldsideError(
            f"{file.file_name} does not compile: {' '.join(str(error).split())}"
        ) from None
