"""A match's state as one NumPy record, which is how compiled code sees it."""

from typing import Any

import numpy as np

from ...host.jit.records import convert_to_records
from ...host.teams.team import MAX_TABLE_BYTES
from ...robot.playbook import MAX_LAYER_WIDTH, MAX_WEIGHTS, Playbook
from .loop import MatchState

Records = np.ndarray[Any, Any]


def pad_playbook(playbook: Playbook) -> Playbook:
    """Pad `playbook`'s arrays in place, so that one compiled loop serves every team. Return it."""
    playbook.policy.table = playbook.policy.table.ljust(MAX_TABLE_BYTES, b"\0")
    playbook.network.weights = playbook.network.weights.ljust(MAX_WEIGHTS + MAX_LAYER_WIDTH, b"\0")
    return playbook


def pack_playbook(playbook: Playbook) -> Any:
    """Pad `playbook` and return it as a record."""
    return convert_to_records(pad_playbook(playbook))[0]


def pack_state(state: MatchState) -> Records:
    """Pad `state`'s playbooks and return it as an array of one record."""
    for side in state.sides:
        pad_playbook(side.playbook)
    return convert_to_records(state)
