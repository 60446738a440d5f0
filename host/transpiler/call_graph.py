"""Analysis of firmware functions and their calls, before translation."""

import ast
import linecache
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FunctionType

from ..errors import FieldsideError

# A call costs about as much as running this many syntax nodes, and a copy costs memory.
_MAX_INLINE_NODES = 150


@dataclass(frozen=True, eq=False)
class FunctionInfo:
    """A function's syntax tree, local variables and callees."""

    function: FunctionType
    body: list[ast.stmt]
    parameters: list[str]
    assignments: Counter[str]
    calls: list[tuple[ast.Call, FunctionType]]
    node_count: int

    def build_error(self, node: ast.AST, cause: str) -> FieldsideError:
        """Return an error that names `node`'s line and the unsupported construct, `cause`."""
        code = self.function.__code__
        line = getattr(node, "lineno", code.co_firstlineno)
        return FieldsideError(
            f"{Path(code.co_filename).name}, line {line}: firmware cannot use {cause}"
        )


@cache
def _parse_definitions(source: str) -> dict[int, ast.FunctionDef]:
    """Return the definitions by first line. Only the parser counts lines as the compiler did."""
    return {
        node.decorator_list[0].lineno if node.decorator_list else node.lineno: node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef)
    }


@cache
def analyse_function(function: FunctionType) -> FunctionInfo:
    """Parse `function`'s source and find its callees."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename))
    definition = _parse_definitions(source)[code.co_firstlineno]
    body = definition.body[ast.get_docstring(definition) is not None :]
    nodes = [node for statement in body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    calls = [
        (node, callee)
        for node in nodes
        if isinstance(node, ast.Call)
        and isinstance(callee := function.__globals__.get(ast.unparse(node.func)), FunctionType)
    ]
    return FunctionInfo(
        function,
        body,
        [argument.arg for argument in definition.args.args],
        Counter(name.id for name in names if isinstance(name.ctx, ast.Store)),
        calls,
        sum(isinstance(node, ast.expr | ast.stmt) for node in nodes),
    )


def find_shared_functions(entry: FunctionType, hooks: Iterable[FunctionType]) -> set[FunctionType]:
    """Return the functions that are not inlined, being large and having several call sites.

    `hooks` are called through a field, so no global name refers to them.
    """
    call_site_counts: Counter[FunctionType] = Counter()
    post_order: list[FunctionInfo] = []

    def visit_function(info: FunctionInfo, callers: tuple[FunctionType, ...]) -> None:
        for call, callee in info.calls:
            if callee in callers:
                raise info.build_error(call, "recursion")
            call_site_counts[callee] += 1
            if call_site_counts[callee] == 1:
                visit_function(analyse_function(callee), (*callers, callee))
        post_order.append(info)

    for root in (*hooks, entry):
        visit_function(analyse_function(root), (root,))
    inlined_node_counts: dict[FunctionType, int] = {}
    for info in post_order:
        total_node_count = info.node_count + sum(
            inlined_node_counts.get(callee, 0) for _, callee in info.calls
        )
        if total_node_count <= _MAX_INLINE_NODES or call_site_counts[info.function] == 1:
            inlined_node_counts[info.function] = total_node_count
    return call_site_counts.keys() - inlined_node_counts.keys()
