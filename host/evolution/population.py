"""The state of an evolution, which the team file stores so that it resumes exactly."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ..specs import Spec
from .program_trees import Mode, ProgramSpec, Tree

Preset = Literal["ours", "paper"]
MAX_POPULATION = 500
MAX_EVOLVED_GENERATIONS = 20_000


class Individual(NamedTuple):
    """One member of the population: a tree for each robot or group."""

    genes: str  # the trees in hexadecimal, separated by spaces
    # The sum of its scores above each generation's mean, and the number of those generations.
    advantage: float = 0.0
    trials: Annotated[int, Field(ge=0)] = 0

    @classmethod
    def from_trees(cls, trees: list[Tree]) -> Individual:
        """Return an individual that has not been evaluated."""
        return cls(" ".join(bytes(tree).hex() for tree in trees))

    @property
    def trees(self) -> list[Tree]:
        """The decoded `genes`."""
        return [tuple(bytes.fromhex(part)) for part in self.genes.split()]


class EvolutionState(Spec):
    """An evolution's options, population and history."""

    mode: Mode = Field(
        description="One robot, a program for each robot, or a keeper and two pairs."
    )
    preset: Preset = Field(description="The opcodes and breeding rules.")
    seed: int = Field(ge=0, description="Seed of the search and its matches.")
    opponents: Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        description="Names of the opponents."
    )
    population: Annotated[
        tuple[Individual, ...], Field(min_length=4, max_length=MAX_POPULATION)
    ] = Field(description="The next generation, not yet evaluated.")
    history: Annotated[
        tuple[tuple[float, float, float], ...], Field(max_length=MAX_EVOLVED_GENERATIONS)
    ] = Field(
        default=(), description="Each generation's best fitness, mean fitness and mean node count."
    )

    def decode_programs(self, individual: Individual) -> ProgramSpec:
        """Return the individual's trees as validated programs."""
        return ProgramSpec(mode=self.mode, trees=tuple(individual.trees))
