"""Adds run-time checks to a user's roles. CPython, numba and the transpiler all use the result.

Generated names start with two underscores, which a user's names cannot contain.
"""

import ast
import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ...robot import toolkit
from ...robot.behaviours import role_checks
from ...robot.behaviours.role_checks import MAX_FORCE, MAX_INTEGER, SITE_BITS
from ...robot.chassis import Chassis
from ...robot.playbook import Playbook
from ...robot.player import Player
from ...robot.world import World
from .analysis import (
    MAX_ITERATIONS,
    MAX_STEPS,
    StepCounter,
    count_assignments,
    find_unassigned_reads,
    get_range_arguments,
)
from .hints import suggest_field, suggest_name
from .limits import (
    ANY_INTEGER,
    ARGUMENT_PRODUCTS,
    ARGUMENT_RANGES,
    FIELD_ACCUMULATORS,
    FIELD_RANGES,
    SHIFT_COUNT,
    Interval,
)
from .role_file import DISPATCHER, RoleFile, is_formations, register_source
from .subset_validator import BUILT_INS, RoleFileError, get_body, parse_source

_MAX_SITES = (1 << SITE_BITS) - 1
_OVERFLOW = "the result is beyond 2^30, the maximum on a board"
_CHECKS = {f"__{name}": f for name, f in vars(role_checks).items() if inspect.isfunction(f)}
_OBJECT_FIELDS = {
    name
    for owner in (Player(), World(), Chassis(), Playbook())
    for name, value in vars(owner).items()
    if not isinstance(value, int)
}
# Compiled matches pad the table, and hold the function as an address.
_RUNTIME_DEPENDENT_FIELDS = ("table", "dispatch_custom_role")


class Site(NamedTuple):
    """One check. Its `cause` may contain `{value}`, for the value that failed."""

    line: int
    cause: str
    source: str

    def describe_cause(self, value: int | None) -> str:
        """Return the cause with `value` filled in, and the source that failed."""
        cause = self.cause.format(value="" if value is None else f" {value}")
        return f"{cause}, in `{self.source}`"


class CheckedRoles(NamedTuple):
    """A role file after instrumentation."""

    dispatcher: Any  # plays a role by its code
    sites: tuple[Site, ...]  # site 1 comes first
    step_count: int  # the sum of the roles' worst cases


def _build_name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _build_call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(_build_name(name), list(arguments), [])


def _build_assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _get_literal(node: ast.expr) -> int | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int) else None


def _has_return_on_all_paths(statements: list[ast.stmt]) -> bool:
    match statements:
        case [*_, ast.If(body=body, orelse=orelse)]:
            return _has_return_on_all_paths(body) and _has_return_on_all_paths(orelse)
    return bool(statements) and isinstance(statements[-1], ast.Return)


class _Instrumenter:
    """Every function gains a first parameter, `__player`, on which its checks record a fault."""

    def __init__(self, file: RoleFile) -> None:
        self._file = file
        self.sites: dict[Site, int] = {}
        self.functions: dict[str, ast.FunctionDef] = {}
        self.constants: dict[str, int] = {}
        self.scope: dict[str, Any] = {"__builtins__": BUILT_INS, "__name__": __name__, **_CHECKS}
        self.step_counter = StepCounter(file.file_name, self.functions, self.constants)
        self.definitions: list[ast.stmt] = []
        self._variables: Mapping[str, int] = {}
        self._unassigned_reads: set[ast.Name] = set()
        self._optional_variables: set[str] = set()

    def build_error(self, node: ast.AST, cause: str) -> RoleFileError:
        """Return an error at `node`'s line."""
        return RoleFileError(self._file.file_name, getattr(node, "lineno", None), cause)

    def _build_check(
        self, function: str, node: ast.expr | ast.stmt, cause: str, *arguments: ast.expr | int
    ) -> ast.expr:
        site = Site(node.lineno, cause, f"{ast.unparse(node):.60}")
        index = self.sites.setdefault(site, len(self.sites) + 1)
        if index > _MAX_SITES:
            raise self.build_error(node, f"the file has over {_MAX_SITES} operations to check")
        nodes = (ast.Constant(a) if isinstance(a, int) else a for a in (index, *arguments))
        return _build_call(f"__{function}", _build_name("__player"), *nodes)

    def _build_range_check(
        self, node: ast.expr | ast.stmt, subject: str, value: ast.expr, interval: Interval
    ) -> ast.expr:
        (low, high), literal = interval, _get_literal(value)
        if interval == ANY_INTEGER or (literal is not None and low <= literal <= high):
            return value
        cause = f"{subject}{{value}} is outside {low} to {high}"
        return self._build_check("check_range", node, cause, value, low, high)

    def _fold_constant(self, checked: ast.expr, *operands: ast.expr) -> ast.expr:
        """Return a literal if all `operands` are literals and the check passes."""
        if any(_get_literal(operand) is None for operand in operands):
            return checked
        player = Player()
        value = eval(ast.unparse(checked), self.scope | {"__player": player})
        return checked if player.fault_code else ast.Constant(int(value))

    def _build_operation(
        self, node: ast.expr | ast.stmt, left: ast.expr, operator: ast.operator, right: ast.expr
    ) -> ast.expr:
        checked: ast.expr
        match operator:
            case ast.Add():
                checked = self._build_check("add_checked", node, _OVERFLOW, left, right)
            case ast.Sub():
                negated = ast.UnaryOp(ast.USub(), right)
                checked = self._build_check("add_checked", node, _OVERFLOW, left, negated)
            case ast.Mult():  # with a literal on the right, the check's division is folded
                factors = (left, right) if _get_literal(left) is None else (right, left)
                checked = self._build_check("multiply_checked", node, _OVERFLOW, *factors)
            case ast.FloorDiv() | ast.Mod() if not _get_literal(right):
                divisor = self._build_check("check_nonzero", node, "division by zero", right)
                checked = ast.BinOp(left, operator, divisor)
            case ast.LShift():
                count = self._build_range_check(node, "the shift count", right, SHIFT_COUNT)
                checked = self._build_check("shift_left_checked", node, _OVERFLOW, left, count)
            case ast.RShift():
                count = self._build_range_check(node, "the shift count", right, SHIFT_COUNT)
                checked = ast.BinOp(left, operator, count)
            case ast.BitAnd() | ast.BitXor() if not (
                isinstance(operator, ast.BitAnd) and (_get_literal(right) or 0) > 0
            ):  # these can give -2^30 exactly
                result = ast.BinOp(left, operator, right)
                checked = self._build_check("check_range", node, _OVERFLOW, result, *ANY_INTEGER)
            case _:
                checked = ast.BinOp(left, operator, right)
        return self._fold_constant(checked, left, right)

    def _rewrite_name(self, node: ast.Name) -> ast.expr:
        name = node.id
        if node in self._unassigned_reads:
            cause, flag = "a variable is read before it is assigned", _build_name(f"__has_{name}")
            return self._build_check("check_assigned", node, cause, flag, _build_name(name))
        if name in self._variables:
            return _build_name(name)
        if name not in self.constants:
            cause = f"`{name}` is neither a variable nor an integer constant"
            hint = suggest_name(name, (*self._variables, *self.constants))
            raise self.build_error(node, f"{cause}; {hint}")
        return ast.Constant(self.constants[name])

    def _rewrite_expression(self, node: ast.expr) -> ast.expr:
        rewrite = self._rewrite_expression
        match node:
            case ast.Constant(value=int() as value):
                if value > MAX_INTEGER:
                    raise self.build_error(node, "an integer is beyond 2^30")
                return ast.Constant(int(value))
            case ast.Name():
                return self._rewrite_name(node)
            case ast.Attribute(value=owner, attr=field) if field not in _RUNTIME_DEPENDENT_FIELDS:
                return ast.Attribute(rewrite(owner), field, ast.Load())
            case ast.Subscript(value=items, slice=index):
                cause = "the index{value} is out of range"
                return self._build_check("get_item", node, cause, rewrite(items), rewrite(index))
            case ast.BinOp(left=left, op=operator, right=right):
                return self._build_operation(node, rewrite(left), operator, rewrite(right))
            case ast.UnaryOp(op=ast.Invert(), operand=operand):  # numba negates a bool instead
                return self._build_operation(node, ast.Constant(-1), ast.Sub(), rewrite(operand))
            case ast.UnaryOp(op=operator, operand=operand):
                operand = rewrite(operand)
                return self._fold_constant(ast.UnaryOp(operator, operand), operand)
            case ast.BoolOp(op=operator, values=values):
                return ast.BoolOp(operator, list(map(rewrite, values)))
            case ast.Compare(left=left, ops=operators, comparators=comparators):
                return ast.Compare(rewrite(left), operators, list(map(rewrite, comparators)))
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return ast.IfExp(rewrite(test), rewrite(body), rewrite(orelse))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                arguments = list(map(rewrite, arguments))
                if name in self.functions:
                    return _build_call(name, _build_name("__player"), *arguments)
                if name in BUILT_INS:
                    return _build_call(name, *arguments)
                if name in self.scope:
                    return self._rewrite_toolkit_call(node, name, arguments)
                raise self.build_error(node, f"{name} is not imported; {suggest_name(name, ())}")
        raise self.build_error(node, f"firmware cannot use `{ast.unparse(node):.60}`")

    def _rewrite_toolkit_call(
        self, node: ast.Call, name: str, arguments: list[ast.expr]
    ) -> ast.expr:
        signature = inspect.signature(self.scope[name])
        if len(arguments) != len(signature.parameters):
            raise self.build_error(node, f"{name} takes ({', '.join(signature.parameters)})")
        ranges = ARGUMENT_RANGES.get(name, {})
        checked = {
            parameter: self._build_range_check(
                node, f"{name}'s {parameter}", argument, ranges.get(parameter, ANY_INTEGER)
            )
            for parameter, argument in zip(signature.parameters, arguments, strict=True)
        }
        if "field" in checked:
            # Any other array would be an assignment to the world or the playbook.
            if isinstance(field := checked["field"], ast.Attribute) and field.attr != "field":
                raise self.build_error(node, f"{name}'s field must be player.field")
            checked["field"] = ast.Attribute(_build_name("__player"), "field", ast.Load())

        parameters = ", ".join(checked)
        inner_call = f"{name}({parameters})"
        if name in ARGUMENT_PRODUCTS:
            first, second = map(_build_name, ARGUMENT_PRODUCTS[name])
            product = self._build_check("multiply_checked", node, _OVERFLOW, first, second)
            body = f"{ast.unparse(product)}\n return 0 if __player.fault_code else {inner_call}"
        elif signature.return_annotation is None:  # a call always has an integer value
            body = f"{inner_call}\n return 0"
        else:
            return _build_call(name, *checked.values())
        wrapper = f"__call_{name}" + (f"_{len(self.definitions)}" * (name in ARGUMENT_PRODUCTS))
        if wrapper not in self.scope:
            self.scope[wrapper] = None
            self.definitions += ast.parse(f"def {wrapper}(__player, {parameters}):\n {body}").body
        call = _build_call(wrapper, _build_name("__player"), *checked.values())
        if name in FIELD_ACCUMULATORS:
            return self._build_check("check_field", node, f"the force is over {MAX_FORCE}", call)
        return call

    def _build_store(self, node: ast.stmt, target: ast.expr, value: ast.expr) -> list[ast.stmt]:
        match target:
            case ast.Name(id=name) if name in self._optional_variables:
                if isinstance(value, ast.Attribute) and value.attr in _OBJECT_FIELDS:
                    raise self.build_error(node, f"`{name}` may be read before it is assigned")
                flag = _build_assignment(f"__has_{name}", ast.Constant(1))
                return [_build_assignment(name, value), flag]
            case ast.Name(id=name):
                return [_build_assignment(name, value)]
            case ast.Attribute(attr=field) if field in FIELD_RANGES:
                value = self._build_range_check(node, f"player.{field}", value, FIELD_RANGES[field])
                return [ast.Assign([target], value)]
        paths = (f"player.{field}" for field in FIELD_RANGES)
        hint = suggest_field(getattr(target, "attr", ""), "player", paths)
        raise self.build_error(node, f"a role cannot assign to `{ast.unparse(target)}`; {hint}")

    def _rewrite_loop(self, loop: ast.For) -> list[ast.stmt]:
        if not (isinstance(loop.iter, ast.Call) and 1 <= len(loop.iter.args) <= 3):
            raise self.build_error(loop, "range takes 1 to 3 arguments")
        statements: list[ast.stmt] = []
        suffix = f"{loop.lineno}_{loop.col_offset}"

        def evaluate_once(name: str, value: ast.expr) -> ast.expr:
            if _get_literal(value) is not None:
                return value
            statements.append(_build_assignment(f"__{name}_{suffix}", value))
            return _build_name(f"__{name}_{suffix}")

        arguments = map(self._rewrite_expression, get_range_arguments(loop))
        start, stop, step = map(evaluate_once, ("start", "stop", "step"), arguments, strict=True)
        span = self._build_operation(loop.iter, stop, ast.Sub(), start)
        nonzero_step = step
        if not _get_literal(step):
            nonzero_step = self._build_check("check_nonzero", loop.iter, "the step is 0", step)
        cause = f"a loop may run at most {MAX_ITERATIONS} times"
        limit = self.step_counter.max_iterations[loop]
        count = self._build_check("count_iterations", loop.iter, cause, span, nonzero_step, limit)
        count = evaluate_once("count", self._fold_constant(count, span, nonzero_step))
        counter = f"__index_{suffix}"
        offset = ast.BinOp(_build_name(counter), ast.Mult(), step)
        body = self._build_store(loop, loop.target, ast.BinOp(offset, ast.Add(), start))
        iterable = _build_call("range", count)
        body += self._rewrite_block(loop.body)
        return [*statements, ast.For(ast.Name(counter, ast.Store()), iterable, body, [])]

    def _rewrite_statement(self, node: ast.stmt) -> list[ast.stmt]:
        rewrite = self._rewrite_expression
        match node:
            case ast.Assign(targets=[target], value=value):
                return self._build_store(node, target, rewrite(value))
            case ast.Assign(targets=targets, value=value):
                name = f"__value_{node.lineno}_{node.col_offset}"
                stores = (s for t in targets for s in self._build_store(node, t, _build_name(name)))
                return [_build_assignment(name, rewrite(value)), *stores]
            case ast.AugAssign(target=target, op=operator, value=value):
                result = self._build_operation(node, rewrite(target), operator, rewrite(value))
                return self._build_store(node, target, result)
            case ast.If(test=test, body=body, orelse=orelse):
                return [ast.If(rewrite(test), *map(self._rewrite_block, (body, orelse)))]
            case ast.For():
                return self._rewrite_loop(node)
            case ast.Return(value=result):
                return [ast.Return(rewrite(result) if result else ast.Constant(0))]
            case ast.Expr(value=value):
                return [ast.Expr(rewrite(value))]
        return [node]

    def _rewrite_block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [new for statement in statements for new in self._rewrite_statement(statement)]

    def define_function(self, function: ast.FunctionDef) -> None:
        """Append the instrumented `function` to `definitions`."""
        self._variables = count_assignments(function)
        self._unassigned_reads = find_unassigned_reads(function)
        self._optional_variables = {read.id for read in self._unassigned_reads}
        body: list[ast.stmt] = [
            _build_assignment(prefix + name, ast.Constant(0))
            for name in sorted(self._optional_variables)
            for prefix in ("", "__has_")
        ]
        body += self._rewrite_block(get_body(function))
        if not _has_return_on_all_paths(body):
            body.append(ast.Return(ast.Constant(0)))
        # A parameter with two underscores cannot be read, but could hide a generated name.
        names = (a.arg for a in function.args.args)
        parameters = [f"__unused_{i}" if "__" in name else name for i, name in enumerate(names)]
        arguments = ast.arguments(args=[ast.arg(name) for name in ("__player", *parameters)])
        self.definitions.append(ast.FunctionDef(function.name, arguments, body))

    def _define_constant(self, name: str, node: ast.expr) -> None:
        player, source = Player(), ast.unparse(self._rewrite_expression(node))
        try:
            self.constants[name] = int(eval(source, self.scope | {"__player": player}))
        except (TypeError, AttributeError) as error:
            raise self.build_error(node, str(error)) from None
        if player.fault_code:
            site = list(self.sites)[player.fault_code - 1]
            raise self.build_error(node, site.describe_cause(player.fault_value))

    def read_module(self, module: ast.Module) -> None:
        """Collect `module`'s imports, constants and functions."""
        for node in get_body(module):
            match node:
                case ast.ImportFrom(names=aliases):
                    for name in (alias.name for alias in aliases):
                        if name in self.functions:
                            raise self.build_error(node, f"the import replaces the function {name}")
                        value = getattr(toolkit, name)
                        (self.constants if isinstance(value, int) else self.scope)[name] = value
                case ast.FunctionDef(name=name):
                    if name in BUILT_INS or ("__" in name and name in self._file.codes):
                        raise self.build_error(node, f"a function cannot be named {name}")
                    self.functions[name] = node
                case ast.Assign(targets=[ast.Name(id=name)]) if not is_formations(node):
                    self._define_constant(name, node.value)


def _build_checked_roles(file: RoleFile) -> CheckedRoles:
    instrumenter = _Instrumenter(file)
    instrumenter.read_module(parse_source(file.source, file.file_name))
    step_counter = instrumenter.step_counter
    for name in file.codes:
        if (step_count := step_counter.count_function_steps(name)) > MAX_STEPS:
            raise instrumenter.build_error(
                instrumenter.functions[name],
                f"role {name} can take {min(step_count, 10**18):,} steps in a tick, "
                f"and the limit is {MAX_STEPS:,}; shorten or un-nest its loops",
            )
    for name in step_counter.step_counts:
        instrumenter.define_function(instrumenter.functions[name])
    module = ast.fix_missing_locations(ast.Module(instrumenter.definitions, []))
    dispatcher = file.format_dispatcher(
        prologue="__player.step_ms = max(__player.step_ms, 1)",  # two ticks can share a millisecond
        leading_arguments="__player, ",
        epilogue="__add_role_to_fault(__player, __role)",
    )
    source = f"{ast.unparse(module)}\n{dispatcher}"
    path = f"checked-{file.path}"
    register_source(path, source)
    exec(compile(source, path, "exec"), instrumenter.scope)
    step_count = sum(step_counter.step_counts[name] for name in file.codes)
    return CheckedRoles(instrumenter.scope[DISPATCHER], tuple(instrumenter.sites), step_count)


@cache
def instrument_roles(file: RoleFile) -> CheckedRoles:
    """Return `file`'s roles with checks, or raise RoleFileError. No role is run."""
    try:
        return _build_checked_roles(file)
    except RecursionError:
        raise RoleFileError(file.file_name, None, "its code is nested too deeply") from None
    except SyntaxError as error:
        raise RoleFileError(file.file_name, None, error.msg) from None
