"""Validation of a learner's weights, and their quantisation to the flashed table."""

import numpy as np
from numpy.typing import NDArray

from ..errors import FieldsideError
from ..teams.team import Policy

_MAX_WEIGHT = 100.0  # rewards are ±1, so valid weights are far smaller


class DivergenceError(FieldsideError):
    """The weights have grown without bound."""


def check_weights(weights: NDArray[np.float64], matches: int) -> None:
    """Raise DivergenceError if any weight is too large or NaN after `matches` matches."""
    if not np.abs(weights).max() < _MAX_WEIGHT:  # also true of NaN
        raise DivergenceError(
            f"the weights diverged by match {matches}; lower the step sizes under [learning]"
        )


def quantise_weights(weights: NDArray[np.float64], policy: Policy) -> Policy:
    """Return `policy` with a byte table. Only differences within a cell affect its choices."""
    rows = weights[: policy.table.size].reshape(policy.table.shape)
    advantages = rows - rows.min(axis=1, keepdims=True)
    scale = 255 / (advantages.max() or 1.0)
    return Policy(policy.state, policy.tiles, np.rint(advantages * scale).astype(np.uint8))
