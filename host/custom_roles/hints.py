"""What to write in place of a mistake in a role file. It only explains code that was rejected."""

import ast
import difflib
import inspect
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from ...robot import toolkit
from ...robot.chassis import Chassis
from ...robot.playbook import Playbook
from ...robot.player import Player
from ...robot.world import World

Objects = Mapping[str, object]  # by variable name

_TOOLKIT_IMPORT = f"from {toolkit.__name__} import"
_MATH_HINT = (
    f"write `{_TOOLKIT_IMPORT} bearing, cos, length, sin`, which replace atan2, cos, hypot and sin "
    "in integers"
)
_STRATEGY_HINT = "for any Python, write a strategy: `def play(state):`"
_MIN_SIMILARITY = 0.7


@cache
def _get_role_arguments() -> Objects:
    return {"player": Player(), "world": World(), "chassis": Chassis(), "playbook": Playbook()}


def suggest_name(name: str, defined_names: Iterable[str]) -> str:
    """Return the import that defines `name`, or else the closest name that exists."""
    if name in toolkit.__all__:
        return f"add `{_TOOLKIT_IMPORT} {name}`"
    names = {known.lower(): known for known in (*toolkit.__all__, *defined_names)}
    if not (matches := difflib.get_close_matches(name.lower(), names, 1, _MIN_SIMILARITY)):
        return "define it, or use a name from the toolkit"
    return f"did you mean {names[matches[0]]}?"


def suggest_replacement(node: ast.AST, callable_names: Iterable[str]) -> str:
    """Return what to write in place of `node`, which is outside the language subset."""
    match node:
        case ast.Call(func=ast.Name(id="print")):
            return (
                "a robot has no console, so remove it and check the role with `play_scenario`; "
                f"{_STRATEGY_HINT}"
            )
        case ast.BinOp(op=ast.Div()):
            division = ast.BinOp(node.left, ast.FloorDiv(), node.right)
            return f"roles use integers, so write `{ast.unparse(division):.60}`"
        case ast.AugAssign(op=ast.Div()):
            return "roles use integers, so write `//=`"
        case ast.BinOp(op=ast.Pow()) | ast.AugAssign(op=ast.Pow()):
            return "multiply instead, as in `x * x`, or use the toolkit's `length(x, y)`"
        case ast.Constant(value=float()) | ast.Call(func=ast.Name(id="round" | "float")):
            return "roles use integers, so give millimetres, and write a fraction as `x * 3 // 4`"
        case ast.Constant(value=None):
            return "write 0, or a bare `return`"
        case (
            ast.Import(names=[ast.alias(name="math"), *_])
            | ast.ImportFrom(module="math")
            | ast.Call(func=ast.Attribute(value=ast.Name(id="math")))
        ):
            return _MATH_HINT
        case ast.Import() | ast.ImportFrom():
            return f"write `{_TOOLKIT_IMPORT} NAME` at the top of the file; {_STRATEGY_HINT}"
        case ast.Call(func=ast.Name(id=name)) if name not in callable_names:
            return suggest_name(name, callable_names)
        case ast.Call(func=ast.Name(), keywords=[_, *_]):
            return "give the arguments by position, without their names"
        case ast.While() | ast.For():
            return "write `for index in range(COUNT):`"
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return "assign only to local names and `player`'s fields"
    return f"roles are integers, `if`, `for` and plain functions; {_STRATEGY_HINT}"


def _list_field_paths(owner: object, prefix: str, depth: int) -> Iterator[str]:
    for name, value in vars(owner).items():
        yield f"{prefix}.{name}"
        if depth and hasattr(value, "__dict__") and not callable(value):
            yield from _list_field_paths(value, f"{prefix}.{name}", depth - 1)


def suggest_field(field: str, owner_text: str, paths: Iterable[str]) -> str:
    """Return the path that ends in `field`, or else the closest field of `owner_text`."""
    paths = list(paths)
    own_paths = {
        path.rpartition(".")[2]: path for path in paths if path.rpartition(".")[0] == owner_text
    }
    candidates = [
        *(path for path in paths if path.endswith(f".{field}")),
        *(path for name, path in own_paths.items() if name.startswith(f"{field}_")),
        *map(own_paths.__getitem__, difflib.get_close_matches(field, own_paths, 1)),
        *(path for name, path in own_paths.items() if name.endswith(f"_{field}")),
    ]
    return f"did you mean {candidates[0]}?" if candidates else f"choose from {', '.join(own_paths)}"


def _resolve_object(node: ast.expr, objects: Objects) -> object:
    match node:
        case ast.Name(id=name):
            return objects.get(name)
        case ast.Attribute(value=owner, attr=field):
            return getattr(_resolve_object(owner, objects), field, None)
    return None


def _describe_unknown_field(node: ast.Attribute, objects: Objects) -> str | None:
    owner, owner_text = _resolve_object(node.value, objects), ast.unparse(node.value)
    if not hasattr(owner, "__dict__") or node.attr in vars(owner):
        return None
    paths = [
        path
        for prefix, root in {**_get_role_arguments(), owner_text: owner}.items()
        for path in _list_field_paths(root, prefix, 1)
    ]
    return f"`{ast.unparse(node)}` does not exist; {suggest_field(node.attr, owner_text, paths)}"


def _has_wrong_object(parameters: list[str], arguments: list[object]) -> bool:
    expected = _get_role_arguments()
    return any(
        argument not in (None, expected[parameter])
        for parameter, argument in zip(parameters, arguments, strict=True)
        if parameter in expected
    )


def find_misuses(module: ast.Module) -> Iterator[tuple[int, str]]:
    """Yield the line and description of each unknown field and each call with wrong arguments."""
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    pending = [
        (function, list(_get_role_arguments().values()))
        for name, function in functions.items()
        if not name.startswith("_")
    ]
    visited = {function for function, _ in pending}
    for function, values in pending:
        objects = dict(zip((argument.arg for argument in function.args.args), values, strict=True))
        for node in (node for statement in function.body for node in ast.walk(statement)):
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    objects[name] = _resolve_object(value, objects)
                case ast.Attribute() if cause := _describe_unknown_field(node, objects):
                    yield node.lineno, cause
                case ast.Call(func=ast.Name(id=name)) if name in (*functions, *toolkit.__all__):
                    arguments = [_resolve_object(argument, objects) for argument in node.args]
                    callee = functions.get(name)
                    parameters = (
                        [argument.arg for argument in callee.args.args]
                        if callee
                        else list(inspect.signature(getattr(toolkit, name)).parameters)
                    )
                    if len(arguments) != len(parameters) or (
                        not callee and _has_wrong_object(parameters, arguments)
                    ):
                        yield node.lineno, f"{name} takes ({', '.join(parameters)})"
                    elif callee and callee not in visited:
                        visited.add(callee)
                        pending.append((callee, arguments))
