"""Checksums by which the host verifies that a robot has the expected firmware and team."""

from binascii import crc_hqx
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ... import robot
from ...robot.playbook import Playbook

ROBOT_DIRECTORY = Path(robot.__file__).parent


class Checksums(NamedTuple):
    """The CRCs that a robot reports in its status frame."""

    firmware_crc: int
    team_crc: int  # the gains, the pitch, and any programs or custom roles
    policy_crc: int


@cache
def _compute_firmware_crc() -> int:
    sources = sorted(ROBOT_DIRECTORY.rglob("*.py"), key=Path.as_posix)
    return crc_hqx("".join(path.read_text(encoding="utf-8") for path in sources).encode(), 0)


def compute_checksums(playbook: Playbook) -> Checksums:
    """Return the checksums of a robot that is flashed with `playbook`."""
    policy = playbook.policy
    parts = (playbook.pitch, playbook.gains, playbook.programs, playbook.network)
    team = repr((*map(vars, parts), playbook.custom_roles_checksum))
    layout = repr((policy.kind, policy.actions, policy.formations, vars(policy.tiles)))
    return Checksums(
        _compute_firmware_crc(),
        crc_hqx(team.encode(), 0),
        crc_hqx(layout.encode() + policy.table, 0),
    )
