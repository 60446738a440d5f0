"""Generates, crosses and mutates program trees with DEAP's operators."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from deap import gp

from ...robot import opcodes as op
from ...robot.playbook import MAX_PROGRAM_DEPTH, MAX_PROGRAM_NODES
from .program_trees import OPCODE_NAMES, Mode, Tree

_SOLO_ACTIONS = (
    *(op.GO_FORWARD, op.GO_BACKWARD, op.DRIBBLE, op.KICK_BALL, op.NOISE_SHOOT),
    *(op.TURN_TO_BALL, op.TURN_TO_GOAL, op.TURN_TO_POST, op.AVOID_OBSTACLE, op.SHOOT),
)
_TEAM_ACTIONS = (*_SOLO_ACTIONS, op.PASS_BALL, op.TURN_TO_HOME, op.TURN_TO_MATE, op.WAIT)
_BASIC_CONDITIONS = (op.BOTH, op.HAS_BALL, op.BALL_TOWARDS_THEIR_GOAL)

# Of the sizes in the paper's Table 3, which does not list their members.
PAPER_OPCODES: dict[Mode, tuple[int, ...]] = {
    "single": (*_BASIC_CONDITIONS, op.BALL_NEAR_THEIR_GOAL, *_SOLO_ACTIONS),
    "team": (
        *_BASIC_CONDITIONS,
        op.BALL_NEAR_OUR_GOAL,
        op.OBSTACLE_AHEAD,
        op.COLLIDING,
        *_TEAM_ACTIONS,
    ),
    "groups": (*range(op.COLLIDING), *_TEAM_ACTIONS, op.DOUBLE_UP, op.GUARD_LINE),
}
_SKILLS = (*range(op.HAS_BALL, op.OPPONENT_NEARER_THE_BALL + 1), op.MEET_BALL, op.SPIN_KICK)
_ROLES = tuple(range(op.PLAY_ATTACKER, op.PLAY_GOALKEEPER + 1))
OUR_OPCODES: dict[Mode, tuple[int, ...]] = {
    "single": (*_SKILLS, *_ROLES),
    "team": (*_SKILLS, *_ROLES),
    "groups": (*_SKILLS, *_ROLES, op.PASS_BALL, op.DOUBLE_UP),
}
_OPCODES_BY_NAME = {name: code for code, name in OPCODE_NAMES.items()}


@contextmanager
def seed_global_rng(seed: int) -> Iterator[None]:
    """Seed Python's global generator, which DEAP uses, and restore its state on exit."""
    saved_state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(saved_state)


class Breeder:
    """The genetic operators over a set of opcodes."""

    def __init__(self, opcodes: tuple[int, ...]) -> None:
        self._primitives = gp.PrimitiveSet("program", 0)
        for opcode in opcodes:
            if opcode < op.TURN_TO_BALL:
                # The function is never called: robots run the tree.
                self._primitives.addPrimitive(print, 2, OPCODE_NAMES[opcode])
            else:
                self._primitives.addTerminal(opcode, OPCODE_NAMES[opcode])

    def _apply_operator(self, operator: Callable[..., Any], *parents: Tree) -> list[Tree]:
        """Return the children. A child over the size or depth limit is replaced by its parent."""
        mapping = self._primitives.mapping
        trees = [
            gp.PrimitiveTree([mapping[OPCODE_NAMES[opcode]] for opcode in tree]) for tree in parents
        ]
        return [
            _convert_to_tree(child)
            if child.height < MAX_PROGRAM_DEPTH and len(child) <= MAX_PROGRAM_NODES
            else parent
            for child, parent in zip(operator(*trees), parents, strict=True)
        ]

    def generate_tree(self, max_depth: int) -> Tree:
        """Return a random tree. Opcodes are equally likely, until `max_depth` forces a leaf."""
        while len(nodes := gp.genGrow(self._primitives, 0, max_depth - 1)) > MAX_PROGRAM_NODES:
            pass
        return _convert_to_tree(nodes)

    def crossover_trees(self, first: Tree, second: Tree) -> list[Tree]:
        """Return the two children of a one-point crossover."""
        if min(len(first), len(second)) == 1:  # DEAP would leave a lone leaf as it is
            return [second, first]
        return self._apply_operator(gp.cxOnePoint, first, second)

    def mutate_node(self, tree: Tree) -> Tree:
        """Replace a random node with another of the same arity."""
        if len(tree) == 1:
            return self.generate_tree(1)
        return self._apply_operator(partial(gp.mutNodeReplacement, pset=self._primitives), tree)[0]

    def mutate_subtree(self, tree: Tree) -> Tree:
        """Replace a random subtree with a new one."""
        branch = partial(gp.genGrow, min_=0, max_=2)
        operator = partial(gp.mutUniform, expr=branch, pset=self._primitives)
        return self._apply_operator(operator, tree)[0]

    def shrink_tree(self, tree: Tree) -> Tree:
        """Replace a random subtree with one of its branches."""
        return self._apply_operator(gp.mutShrink, tree)[0]


def _convert_to_tree(nodes: Any) -> Tree:
    return tuple(_OPCODES_BY_NAME[node.name] for node in nodes)
