"""The language subset of role files.

An untrusted team file may embed one, so it can access only the toolkit, and always terminates.
"""

import ast

from ...robot import toolkit
from ..errors import FieldsideError, suggest_choice
from .hints import suggest_replacement

BUILT_INS = {function.__name__: function for function in (abs, min, max, len, int, range)}
_ALLOWED_NODE_TYPES = (
    *(ast.Assign, ast.AugAssign, ast.If, ast.Return, ast.Break, ast.Continue, ast.Pass, ast.Expr),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
)
_FORBIDDEN_OPERATORS = (ast.Div, ast.Pow, ast.MatMult)


class RoleFileError(FieldsideError):
    """A role file is invalid."""

    def __init__(self, file_name: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file_name}{f', line {line}' if line else ''}: {cause}")


def _is_allowed(node: ast.AST, callable_names: set[str]) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, int)
        case ast.Name(id=name, ctx=ast.Store()):
            return name not in callable_names and "__" not in name
        case ast.Name(id=name):
            return "__" not in name
        case ast.Attribute(attr=field, ctx=ast.Load()) | ast.Attribute(ast.Name("player"), field):
            return not field.startswith("_")
        case ast.Subscript(ctx=ast.Load()):
            return True
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            return name in callable_names
        case ast.For(iter=ast.Call(func=ast.Name(id="range")), orelse=[]):
            return True
        case ast.BinOp(op=symbol) | ast.AugAssign(op=symbol):
            return not isinstance(symbol, _FORBIDDEN_OPERATORS)
    return isinstance(node, _ALLOWED_NODE_TYPES)


def _has_simple_signature(function: ast.FunctionDef, callable_names: set[str]) -> bool:
    args = function.args
    extras = (args.posonlyargs, args.vararg, args.kwonlyargs, args.kwarg, args.defaults)
    shadows = callable_names & {argument.arg for argument in args.args}
    return not (any(extras) or function.decorator_list or shadows or function.type_params)


def get_body(node: ast.Module | ast.FunctionDef) -> list[ast.stmt]:
    """Return `node`'s statements, without its docstring."""
    return node.body[ast.get_docstring(node) is not None :]


def parse_source(source: str, file_name: str) -> ast.Module:
    """Parse `source`, raising RoleFileError for invalid syntax."""
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise RoleFileError(file_name, error.lineno, error.msg) from None
    except ValueError, RecursionError, MemoryError:
        raise RoleFileError(file_name, None, "it cannot be parsed as Python") from None


def validate_subset(module: ast.Module, file_name: str) -> None:
    """Raise RoleFileError at the first construct in `module` that is outside the subset."""
    defined = {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
    callable_names = defined | set(BUILT_INS)
    callable_names |= {name for name in toolkit.__all__ if name.islower()}

    def build_error(node: ast.AST) -> RoleFileError:
        quoted = ast.unparse(node).splitlines()[0]
        line = getattr(node, "lineno", None)
        hint = suggest_replacement(node, callable_names)
        return RoleFileError(file_name, line, f"firmware cannot use `{quoted:.60}`; {hint}")

    def validate_nodes(*parts: ast.AST) -> None:
        for node in (node for part in parts for node in ast.walk(part)):
            if not _is_allowed(node, callable_names):
                raise build_error(node)

    for statement in get_body(module):
        match statement:
            case ast.ImportFrom(module=toolkit.__name__, level=0, names=names):
                for alias in names:
                    if alias.name not in toolkit.__all__ or alias.asname:
                        hint = suggest_choice(alias.name, toolkit.__all__)
                        cause = f"the toolkit has no {ast.unparse(alias)}; {hint}"
                        raise RoleFileError(file_name, alias.lineno, cause)
            case ast.Assign(targets=[ast.Name(id="FORMATIONS")]):
                pass  # it is read as a literal, and never run
            case ast.Assign(targets=[ast.Name()]) if not any(
                isinstance(node, ast.Call) for node in ast.walk(statement)
            ):
                validate_nodes(statement)
            case ast.FunctionDef() if _has_simple_signature(statement, callable_names):
                validate_nodes(*get_body(statement))
            case _:
                raise build_error(statement)
