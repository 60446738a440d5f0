"""Turns the fault code of a failed run-time check into a message."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...robot.behaviours.role_checks import SITE_BITS
from ...robot.controller import Controller
from ..errors import FieldsideError
from .instrument import instrument_roles
from .role_file import RoleFile
from .subset_validator import RoleFileError

if TYPE_CHECKING:
    from ..teams.team import Team


class RoleFaultError(FieldsideError):
    """A run-time check failed in a user's role."""


def describe_file_fault(file: RoleFile, fault_code: int, fault_value: int | None) -> str | None:
    """Describe `fault_code`, or return None if no check in `file` produces it."""
    role, site_index = divmod(fault_code, 1 << SITE_BITS)
    try:
        sites = instrument_roles(file).sites
    except RoleFileError:
        return None
    if role not in file.codes.values() or not 1 <= site_index <= len(sites):
        return None
    site = sites[site_index - 1]
    cause = site.describe_cause(fault_value)
    return f"{file.file_name}, line {site.line}: role {file.role_names[role]}: {cause}"


def describe_role_fault(team: Team | None, fault_code: int, fault_value: int | None = None) -> str:
    """Name the file, line, role and cause. `fault_code` may be any integer."""
    own_roles = team.own_roles if team else None
    description = own_roles and describe_file_fault(own_roles.file, fault_code, fault_value)
    return description or f"role fault {fault_code}, which no role of this team can give"


def raise_on_role_fault(team: Team | None, controllers: Iterable[Controller]) -> None:
    """Raise RoleFaultError for the first of `controllers` that has a role fault."""
    for robot_id, controller in enumerate(controllers):
        player = controller.player
        if player.fault_code:
            description = describe_role_fault(team, int(player.fault_code), int(player.fault_value))
            raise RoleFaultError(f"{description} (robot {robot_id})")
