"""Genetic programming, as Wang and Sugisaka's or with our preset. The caller scores programs."""

import random
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from statistics import fmean

from ...robot.opcodes import PLAY_POLICY
from ...robot.playbook import MAX_PROGRAM_DEPTH
from ..errors import FieldsideError
from ..prng import derive_seed
from .operators import OUR_OPCODES, PAPER_OPCODES, Breeder, seed_global_rng
from .population import EvolutionState, Individual, Preset
from .program_trees import GROUPS, Mode, ProgramSpec, Tree, simplify_tree

# Returns the goal differences in the round with this index. All programs get the same match seeds.
Scorer = Callable[[Sequence[ProgramSpec], int], Sequence[float]]

# Table 3. The paper does not specify how many of the best replace the worst.
PAPER_POPULATIONS: dict[Mode, int] = {"single": 100, "team": 50, "groups": 50}
PAPER_GENERATIONS = 2000
_PAPER_CROSSOVER_RATE, _PAPER_MUTATION_RATE, _PAPER_REPRODUCTION_RATE = 0.2, 0.05, 0.1
_PAPER_FITNESS_OFFSET = 100

_CROSSOVER_RATE, _MUTATION_RATE, _ELITE_FRACTION = 0.5, 0.5, 0.125
_TOURNAMENT_SIZE = 3
_INITIAL_DEPTH = 4
_NODE_PENALTY = 0.015  # in goals per match
_MAX_CACHED_PROGRAMS = 20_000


def _get_opcodes(mode: Mode, preset: Preset, has_network: bool) -> tuple[int, ...]:
    if preset == "paper":
        return PAPER_OPCODES[mode]
    return (*OUR_OPCODES[mode], PLAY_POLICY) if has_network else OUR_OPCODES[mode]


def create_initial_state(
    mode: Mode,
    preset: Preset,
    seed: int,
    opponents: tuple[str, ...],
    population_size: int,
    robot_count: int,
    has_network: bool = False,
) -> EvolutionState:
    """Return the state of an evolution with a random initial population."""
    breeder = Breeder(_get_opcodes(mode, preset, has_network))
    tree_count = {"single": 1, "groups": len(GROUPS)}.get(mode, robot_count)
    depth = MAX_PROGRAM_DEPTH if preset == "paper" else _INITIAL_DEPTH
    with seed_global_rng(derive_seed(seed)):
        population = tuple(
            Individual.from_trees([breeder.generate_tree(depth) for _ in range(tree_count)])
            for _ in range(population_size)
        )
    return EvolutionState(
        mode=mode, preset=preset, seed=seed, opponents=opponents, population=population
    )


def _count_nodes(individual: Individual) -> int:
    return sum(map(len, individual.trees))


def _compute_fitness(individual: Individual) -> float:
    """The mean advantage, shrunk towards 0 for few trials, less a size penalty."""
    return individual.advantage / (individual.trials + 1) - _NODE_PENALTY * _count_nodes(individual)


class Evolution:
    """Advances a population by generations."""

    def __init__(self, state: EvolutionState, has_network: bool = False) -> None:
        self.state = state
        self.best: ProgramSpec | None = None  # of the latest evaluated generation
        allowed = _get_opcodes(state.mode, state.preset, has_network)
        self._breeder = Breeder(allowed)
        self._simplified_programs: dict[str, ProgramSpec] = {}
        self._scores: dict[ProgramSpec, float] = {}

        try:
            specs = list(map(state.decode_programs, state.population))
        except ValueError:
            specs = []
        opcodes = {opcode for spec in specs for tree in spec.trees for opcode in tree}
        if len({len(spec.trees) for spec in specs}) != 1 or not opcodes.issubset(allowed):
            raise FieldsideError("evolution.population in the team file is corrupt")

    def _simplify_individual(self, individual: Individual) -> ProgramSpec:
        if individual.genes not in self._simplified_programs:
            trees = tuple(map(simplify_tree, individual.trees))
            self._simplified_programs[individual.genes] = ProgramSpec(
                mode=self.state.mode, trees=trees
            )
        return self._simplified_programs[individual.genes]

    def _evaluate_population(self, scorer: Scorer) -> list[float]:
        """Return each individual's score. Equivalent programs are evaluated only once."""
        # In the paper every generation plays the same match, so programs can overfit its seed.
        is_paper = self.state.preset == "paper"
        if not is_paper or len(self._simplified_programs) > _MAX_CACHED_PROGRAMS:
            self._simplified_programs, self._scores = {}, {}
        specs = [self._simplify_individual(individual) for individual in self.state.population]
        unscored = [spec for spec in dict.fromkeys(specs) if spec not in self._scores]
        new_scores = scorer(unscored, 0 if is_paper else len(self.state.history))
        self._scores.update(zip(unscored, new_scores, strict=True))
        return [self._scores[spec] for spec in specs]

    def _apply_crossover(self, first: list[Tree], second: list[Tree]) -> None:
        index = random.randrange(len(first))
        first[index], second[index] = self._breeder.crossover_trees(first[index], second[index])

    def _apply_mutation(self, trees: list[Tree], operator: Callable[[Tree], Tree]) -> None:
        index = random.randrange(len(trees))
        trees[index] = operator(trees[index])

    def _breed_paper_generation(self, ranked: list[Individual]) -> list[Individual]:
        replaced_count = max(round(_PAPER_REPRODUCTION_RATE * len(ranked)), 1)
        offspring = [
            individual.trees for individual in ranked[:-replaced_count] + ranked[:replaced_count]
        ]
        random.shuffle(offspring)
        for first, second in zip(offspring[::2], offspring[1::2], strict=False):
            if random.random() < _PAPER_CROSSOVER_RATE:
                self._apply_crossover(first, second)
        for trees in offspring:
            if random.random() < _PAPER_MUTATION_RATE:
                self._apply_mutation(trees, self._breeder.mutate_node)
        return [Individual.from_trees(trees) for trees in offspring]

    def _breed_generation(self, ranked: list[Individual]) -> list[Individual]:
        """Return the next generation. The elite survive, and are evaluated again."""
        breeder = self._breeder
        distinct = {individual.genes: individual for individual in reversed(ranked)}.values()
        elite_count = max(int(_ELITE_FRACTION * len(ranked)), 1)
        offspring = sorted(distinct, key=_compute_fitness, reverse=True)[:elite_count]
        mutations = (breeder.mutate_node, breeder.mutate_subtree, breeder.shrink_tree)
        while len(offspring) < len(ranked):
            first, second = (
                ranked[min(random.sample(range(len(ranked)), _TOURNAMENT_SIZE))].trees
                for _ in range(2)
            )
            if random.random() < _CROSSOVER_RATE:
                self._apply_crossover(first, second)
            if random.random() < _MUTATION_RATE:
                self._apply_mutation(first, random.choice(mutations))
            offspring.append(Individual.from_trees([simplify_tree(tree) for tree in first]))
        return offspring

    def run_generations(self, scorer: Scorer, generations: int) -> Iterator[EvolutionState]:
        """Evaluate and breed `generations` generations, yielding the state after each."""
        for _ in range(generations):
            state, scores = self.state, self._evaluate_population(scorer)
            is_paper, mean = state.preset == "paper", fmean(scores)
            evaluated = [
                Individual(genes, round(advantage + score - mean, 4), trials + 1)
                for (genes, advantage, trials), score in zip(state.population, scores, strict=True)
            ]
            sort_key = attrgetter("advantage") if is_paper else _compute_fitness
            ranked = sorted(evaluated, key=sort_key)[::-1]
            breed = self._breed_paper_generation if is_paper else self._breed_generation
            with seed_global_rng(derive_seed(state.seed, 1 + len(state.history))):
                offspring = breed(ranked)
            retested = [individual for individual in ranked if individual.trials > 1]
            self.best = self._simplify_individual((retested or ranked)[0])
            offset = _PAPER_FITNESS_OFFSET if is_paper and state.mode != "single" else 0
            mean_node_count = round(fmean(map(_count_nodes, evaluated)), 1)
            entry = offset + max(scores), round(offset + mean, 3), mean_node_count
            history = (*state.history, entry)
            self.state = state.model_copy(
                update={"population": tuple(offspring), "history": history}
            )
            yield self.state
