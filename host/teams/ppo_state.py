"""The state from which `train --method ppo` resumes."""

from typing import Annotated

from pydantic import Field

from ..network import NetworkSpec
from ..specs import Spec

MAX_SNAPSHOTS = 10


class PpoState(Spec):
    """Everything that the next update depends on, besides the set-up."""

    seed: int = Field(ge=0, lt=2**32)
    """Seed of the initial weights, the matches and the minibatches."""
    opponents: Annotated[tuple[str, ...], Field(min_length=1)]
    """Names of the opponents. `self` stands for the snapshots."""
    teacher: str
    """Name of the team that is cloned, or empty if training started from a network."""
    teacher_json: str = ""
    """The teacher's team file, until cloning ends."""
    updates: int = Field(default=0, ge=0, le=10**7)
    """Updates completed, those of cloning included."""
    parameters: str = ""
    """Base64 of zlib of the float32 actor, critic, optimiser state and averaged actor."""
    snapshots: tuple[NetworkSpec, ...] = Field(default=(), max_length=MAX_SNAPSHOTS)
    """Earlier networks, which play as opponents."""
