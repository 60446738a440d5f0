"""Static analysis of a user's roles: worst-case step counts, and reads of unassigned variables."""

import ast
from collections import Counter
from collections.abc import Mapping

from ...robot.player import Player
from ...robot.world import World
from .limits import ANY_INTEGER, Interval
from .subset_validator import RoleFileError, get_body

MAX_ITERATIONS = 64
MAX_STEPS = 100_000  # for each role and tick; a step is one expression or statement
_TOOLKIT_STEPS = {"play_as": 3000, "add_gaussians": 1500, "go_to": 300, "skirt_ball": 400}
_DEFAULT_TOOLKIT_STEPS = 40
_MAX_ARRAY_LENGTHS = {
    name: len(value)
    for name, value in (vars(Player()) | vars(World())).items()
    if not isinstance(value, int)
}


def count_assignments(function: ast.FunctionDef) -> Counter[str]:
    """Count the assignments to each local variable. A parameter counts as one."""
    counts = Counter(argument.arg for argument in function.args.args)
    counts.update(
        node.id
        for statement in function.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    return counts


def get_range_arguments(loop: ast.For) -> list[ast.expr]:
    """Return the start, stop and step arguments of `loop`'s range."""
    assert isinstance(loop.iter, ast.Call)
    arguments = loop.iter.args
    if len(arguments) == 1:
        arguments = [ast.Constant(0), *arguments]
    return [*arguments, ast.Constant(1)][:3]


def find_unassigned_reads(function: ast.FunctionDef) -> set[ast.Name]:
    """Return the reads of local variables that some path reaches with no assignment."""
    variables, reads = set(count_assignments(function)), set[ast.Name]()

    def visit_expression(root: ast.expr, assigned: set[str]) -> None:

        names = (node for node in ast.walk(root) if isinstance(node, ast.Name))
        reads.update(name for name in names if name.id in variables and name.id not in assigned)

    def visit_block(statements: list[ast.stmt], assigned: set[str]) -> set[str]:
        for statement in statements:
            match statement:
                case ast.If(test=test, body=body, orelse=orelse):
                    visit_expression(test, assigned)
                    assigned = visit_block(body, assigned) & visit_block(orelse, assigned)
                case ast.For(target=ast.Name(id=name), iter=iterable, body=body):
                    visit_expression(iterable, assigned)
                    visit_block(body, assigned | {name})
                case ast.Assign(targets=targets, value=value):
                    visit_expression(value, assigned)
                    assigned = assigned | {t.id for t in targets if isinstance(t, ast.Name)}
                case _:
                    for child in ast.iter_child_nodes(statement):
                        if isinstance(child, ast.expr):
                            visit_expression(child, assigned)
            if isinstance(statement, ast.Return | ast.Break | ast.Continue):
                assigned = variables  # what follows is unreachable
        return assigned

    visit_block(get_body(function), {argument.arg for argument in function.args.args})
    return reads


def _compute_interval(node: ast.expr, intervals: Mapping[str, Interval]) -> Interval:
    match node:
        case ast.Constant(value=int() as value):
            return value, value
        case ast.Name(id=name):
            return intervals.get(name, ANY_INTEGER)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            low, high = _compute_interval(operand, intervals)
            return -high, -low
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as operator, right=right):
            first, second = _compute_interval(left, intervals), _compute_interval(right, intervals)
            if isinstance(operator, ast.Sub):
                second = -second[1], -second[0]
            return first[0] + second[0], first[1] + second[1]
        case ast.Call(func=ast.Name(id="len"), args=[ast.Attribute(attr=field)]):
            return 0, _MAX_ARRAY_LENGTHS.get(field, ANY_INTEGER[1])
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, *_] as arguments):
            lows, highs = zip(*(_compute_interval(a, intervals) for a in arguments), strict=True)
            select = min if name == "min" else max
            return select(lows), select(highs)
    return ANY_INTEGER


class StepCounter:
    """Computes upper bounds. The run-time checks hold each loop to its `max_iterations`."""

    def __init__(
        self, file_name: str, functions: Mapping[str, ast.FunctionDef], constants: Mapping[str, int]
    ) -> None:
        self._file_name, self._functions, self._constants = file_name, functions, constants
        self._callers: list[str] = []
        self.step_counts: dict[str, int] = {}  # of each function reached so far
        self.max_iterations: dict[ast.For, int] = {}

    def count_function_steps(self, name: str) -> int:
        """Return the worst-case step count of the function `name`, including its callees."""
        if name not in self.step_counts:
            function = self._functions[name]
            assignments = count_assignments(function)
            intervals = {k: (v, v) for k, v in self._constants.items() if k not in assignments}
            self._callers.append(name)
            self.step_counts[name] = self._count_block(get_body(function), intervals, assignments)
            self._callers.pop()
        return self.step_counts[name]

    def _count_node(self, root: ast.AST) -> int:
        steps = 0
        for node in ast.walk(root):
            steps += isinstance(node, ast.expr | ast.stmt)
            match node:
                case ast.Call(func=ast.Name(id=name)) if name in self._callers:
                    raise RoleFileError(
                        self._file_name, node.lineno, "firmware cannot use recursion"
                    )
                case ast.Call(func=ast.Name(id=name)) if name in self._functions:
                    steps += self.count_function_steps(name)
                case ast.Call(func=ast.Name(id=name)) if name not in ("abs", "min", "max", "len"):
                    steps += _TOOLKIT_STEPS.get(name, _DEFAULT_TOOLKIT_STEPS)
        return steps

    def _count_block(
        self, statements: list[ast.stmt], intervals: dict[str, Interval], assignments: Counter[str]
    ) -> int:
        steps = 0
        for statement in statements:
            match statement:
                case ast.If(test=test, body=body, orelse=orelse):
                    branches = [
                        self._count_block(b, intervals, assignments) for b in (body, orelse)
                    ]
                    steps += self._count_node(test) + max(branches)
                case ast.For():
                    steps += self._count_loop(statement, intervals, assignments)
                case ast.Assign(targets=[ast.Name(id=name)]) if assignments[name] == 1:
                    intervals[name] = _compute_interval(statement.value, intervals)
                    steps += self._count_node(statement)
                case _:
                    steps += self._count_node(statement)
        return steps

    def _count_loop(
        self, loop: ast.For, intervals: dict[str, Interval], assignments: Counter[str]
    ) -> int:
        start, stop, step = (_compute_interval(a, intervals) for a in get_range_arguments(loop))
        upward = (stop[1] - start[0] - 1) // max(step[0], 1) + 1 if step[1] > 0 else 0
        downward = (start[1] - stop[0] - 1) // max(-step[1], 1) + 1 if step[0] < 0 else 0
        iterations = self.max_iterations[loop] = min(max(upward, downward, 0), MAX_ITERATIONS)
        if isinstance(loop.target, ast.Name) and assignments[loop.target.id] == 1:
            intervals[loop.target.id] = min(start[0], stop[0]), max(start[1], stop[1])
        body_steps = self._count_block(loop.body, intervals, assignments)
        return self._count_node(loop.iter) + iterations * (1 + body_steps)
