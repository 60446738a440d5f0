"""Validates, simplifies, formats and loads evolved programs on the host."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from ...robot import opcodes
from ...robot.opcodes import BOTH, TURN_TO_BALL, WAIT
from ...robot.playbook import MAX_PROGRAM_DEPTH, MAX_PROGRAM_NODES, Programs
from ...robot.world import MAX_ROBOTS
from ..specs import Spec

Mode = Literal["single", "team", "groups"]
Tree = tuple[int, ...]  # in prefix order
OPCODE_NAMES = {code: name.lower() for name, code in vars(opcodes).items() if name.isupper()}
GROUPS = ("keeper", "attackers", "defenders")


def find_second_branches(tree: Tree) -> list[int]:
    """Return the index of each node's second branch. Raise ValueError for a malformed tree."""
    if len(tree) > MAX_PROGRAM_NODES:
        raise ValueError(f"a program has more than {MAX_PROGRAM_NODES} nodes")
    offsets = [0] * len(tree)

    def find_subtree_end(index: int, depth: int) -> int:
        if index >= len(tree):
            raise ValueError("a program is truncated")
        if tree[index] not in OPCODE_NAMES:
            raise ValueError(f"a program has the unknown opcode {tree[index]}")
        if depth > MAX_PROGRAM_DEPTH:
            raise ValueError(f"a program is more than {MAX_PROGRAM_DEPTH} deep")
        if tree[index] >= TURN_TO_BALL:
            return index + 1
        offsets[index] = find_subtree_end(index + 1, depth + 1)
        return find_subtree_end(offsets[index], depth + 1)

    if find_subtree_end(0, 1) != len(tree):
        raise ValueError("a program has opcodes after its end")
    return offsets


class ProgramSpec(Spec):
    """The evolved programs that a team is flashed with."""

    mode: Mode = Field(
        description="One robot, a program for each robot, or a keeper and two pairs."
    )
    trees: Annotated[
        tuple[tuple[StrictInt, ...], ...], Field(min_length=1, max_length=MAX_ROBOTS)
    ] = Field(description="Each program's opcodes, in prefix order.")

    @model_validator(mode="after")
    def _check_trees(self) -> Self:
        if self.mode == "groups" and len(self.trees) != len(GROUPS):
            raise ValueError(f"mode groups needs {len(GROUPS)} trees, got {len(self.trees)}")
        for tree in self.trees:
            find_second_branches(tree)
        return self


def load_programs(programs: Programs, spec: ProgramSpec) -> None:
    """Write `spec` into a playbook's `programs`."""
    programs.count = len(spec.trees)
    programs.are_paired = int(spec.mode == "groups")
    for tree_index, tree in enumerate(spec.trees):
        node_slice = slice(
            tree_index * MAX_PROGRAM_NODES, tree_index * MAX_PROGRAM_NODES + len(tree)
        )
        programs.opcodes[node_slice] = tree
        programs.second_branches[node_slice] = find_second_branches(tree)


def _split_branches(tree: Tree) -> tuple[Tree, Tree]:
    index = find_second_branches(tree)[0]
    return tree[1:index], tree[index:]


def _find_certain_actions(tree: Tree) -> set[bool]:
    """Return the kinds of action that every path sets: True for a move, False for a turn."""
    if len(tree) == 1:
        return {tree[0] >= WAIT}
    first, second = map(_find_certain_actions, _split_branches(tree))
    return first | second if tree[0] == BOTH else first & second


def _simplify_subtree(tree: Tree, known_conditions: Mapping[int, bool]) -> Tree:
    if len(tree) == 1:
        return tree
    opcode, (first, second) = tree[0], _split_branches(tree)
    if opcode in known_conditions:
        return _simplify_subtree(first if known_conditions[opcode] else second, known_conditions)
    if opcode == BOTH:
        first = _simplify_subtree(first, known_conditions)
        second = _simplify_subtree(second, known_conditions)
        possible_actions = {leaf >= WAIT for leaf in first if leaf >= TURN_TO_BALL}
        if possible_actions <= _find_certain_actions(second):
            return second
    else:
        first = _simplify_subtree(first, {**known_conditions, opcode: True})
        second = _simplify_subtree(second, {**known_conditions, opcode: False})
    return first if first == second else (opcode, *first, *second)


def simplify_tree(tree: Tree) -> Tree:
    """Return an equivalent tree without repeated conditions or overridden actions."""
    return _simplify_subtree(tree, {})


def _format_lines(tree: Tree, keyword: str = "if") -> Iterator[str]:
    if len(tree) == 1:
        yield OPCODE_NAMES[tree[0]]
        return
    first, second = _split_branches(tree)
    if tree[0] == BOTH:
        yield from (*_format_lines(first), *_format_lines(second))
        return
    yield f"{keyword} {OPCODE_NAMES[tree[0]]}:"
    yield from (f"    {line}" for line in _format_lines(first))
    if BOTH < second[0] < TURN_TO_BALL:
        yield from _format_lines(second, "elif")
    else:
        yield from ("else:", *(f"    {line}" for line in _format_lines(second)))


def format_programs(spec: ProgramSpec) -> str:
    """Return the simplified programs as indented pseudocode."""
    lines = []
    for tree_index, tree in enumerate(spec.trees):
        lines.append(f"{GROUPS[tree_index]}:" if spec.mode == "groups" else f"robot {tree_index}:")
        lines += (f"    {line}" for line in _format_lines(simplify_tree(tree)))
    return "\n".join(lines)
