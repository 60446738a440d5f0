"""Translates expressions into the few forms that every viper compiler accepts.

A value is an int if it is a compile-time constant, a string of code if it is computed at run time,
and otherwise one of the controller's objects, all of which are known at compile time.
"""

import ast
import dataclasses
import operator
from abc import ABC, abstractmethod
from array import array
from collections.abc import Sequence
from functools import reduce
from types import FunctionType
from typing import Any

from .call_graph import FunctionInfo
from .code_writer import CodeWriter
from .memory_layout import Buffer, MemoryLayout

Value = Any
Integer = int | str
Condition = bool | str

_OPERATORS: dict[type, tuple[str, Any]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_INTEGER_LIMIT = 1 << 30


# Viper would box its integers to call the real ones.
def _abs(value: int) -> int:
    return value if value >= 0 else -value


def _min(first: int, second: int) -> int:
    return first if first <= second else second


def _max(first: int, second: int) -> int:
    return first if first >= second else second


_BUILT_INS: dict[str, Any] = {"abs": _abs, "min": _min, "max": _max}


def has_call(node: ast.AST) -> bool:
    """Return whether `node` contains a call."""
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


@dataclasses.dataclass
class ExpressionTranslator(ABC):
    """Translates the expressions of one function."""

    info: FunctionInfo
    writer: CodeWriter
    layout: MemoryLayout
    is_64_bit: bool  # on a 64-bit port, viper reads words without their sign
    names: dict[str, Value] = dataclasses.field(default_factory=dict)

    @abstractmethod
    def translate_call(self, function: FunctionType, arguments: list[Value]) -> Value:
        """Write a call to `function`, or inline it, and return its result."""

    def assign_temporary(self, value: Value) -> Value:
        """Store `value` in a variable if it is code, so that it can be used twice or later."""
        is_code = isinstance(value, str) and not value.isidentifier()
        return self.writer.allocate_variable(value) if is_code else value

    def translate_values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        """Translate `nodes`, preserving their order of evaluation."""
        results = []
        for index, node in enumerate(nodes, 1):
            value = self.translate_value(node)
            # A later call might change the memory that this value is read from.
            if isinstance(value, str) and "[" in value and any(map(has_call, nodes[index:])):
                value = self.assign_temporary(value)
            results.append(value)
        return results

    def require_integer(self, value: Value, node: ast.AST) -> Integer:
        """Return `value`, or raise an error at `node` if it is not an integer."""
        if not isinstance(value, int | str):
            raise self.info.build_error(node, "an object, or nothing, in place of an integer")
        return value

    def translate_integer(self, node: ast.expr) -> Integer:
        """Translate `node`, which must have an integer value."""
        return self.require_integer(self.translate_value(node), node)

    def translate_operation(self, left: Value, symbol: ast.AST, right: Value, node: ast.AST) -> Any:
        """Translate a binary operation, folding constants."""
        if type(symbol) not in _OPERATORS:
            raise self.info.build_error(node, f"the operator in `{ast.unparse(node)}`")
        text, evaluate = _OPERATORS[type(symbol)]
        left, right = self.require_integer(left, node), self.require_integer(right, node)
        if right == 0 and text in ("//", "%"):
            raise self.info.build_error(node, "a division by zero")
        if isinstance(left, int) and isinstance(right, int):
            if text in ("<<", ">>") and not 0 <= right < 32:
                raise self.info.build_error(node, f"a shift by {right}")
            if abs(result := evaluate(left, right)) > _INTEGER_LIMIT:
                raise self.info.build_error(node, f"{result}, which is beyond 2^30")
            return result
        if right == 0 and text in ("+", "-", "<<", ">>"):
            return left
        return f"({left} {text} {right})"

    def get_lvalue(self, node: ast.expr) -> str:
        """Return the code for the memory cell of the field or item `node`."""
        match node:
            case ast.Attribute(value=owner, attr=field):
                return f"m[{self.layout.get_field_offset(self.translate_value(owner), field)}]"
            case ast.Subscript(value=sequence, slice=index) if isinstance(
                items := self.translate_value(sequence), Buffer
            ):
                element, base = self.translate_integer(index), self.layout.get_array_offset(items)
                offset = self.translate_operation(element, ast.Add(), base, node)
                return f"m[{offset}]" if isinstance(items, array) else f"b[{offset}]"
        raise self.info.build_error(node, f"`{ast.unparse(node)}`")

    def build_load(self, lvalue: str) -> str:
        """Return the code that reads `lvalue`, with sign extension on a 64-bit port."""
        return f"({lvalue} << 32 >> 32)" if self.is_64_bit and lvalue.startswith("m[") else lvalue

    def _require_static_value(self, value: object, node: ast.AST) -> Value:
        if isinstance(value, int) and abs(value) < _INTEGER_LIMIT:
            return int(value)
        if isinstance(value, Buffer) or hasattr(value, "__dict__"):
            return value
        raise self.info.build_error(node, f"`{ast.unparse(node)}`, which is not a small integer")

    def translate_value(self, node: ast.expr) -> Value:
        """Translate the expression `node`."""
        match node:
            case ast.Constant(value=constant):
                return self._require_static_value(constant, node)
            case ast.Name(id=name) if name in self.names:
                return self.names[name]
            case ast.Name(id=name) if name in self.info.function.__globals__:
                return self._require_static_value(self.info.function.__globals__[name], node)
            case ast.Attribute(value=owner_node, attr=field) if field in getattr(
                owner := self.translate_value(owner_node), "__dict__", ()
            ):
                field_value = self._require_static_value(getattr(owner, field), node)
                is_variable = isinstance(field_value, int) and not self.layout.is_constant(owner)
                return self.build_load(self.get_lvalue(node)) if is_variable else field_value
            case ast.Subscript():
                return self.build_load(self.get_lvalue(node))
            case ast.BinOp(left=left, op=symbol, right=right):
                first, second = self.translate_values([left, right])
                return self.translate_operation(first, symbol, second, node)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self.translate_operation(0, ast.Sub(), self.translate_value(operand), node)
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                return self.translate_operation(
                    self.translate_value(operand), ast.BitXor(), -1, node
                )
            case ast.UnaryOp(op=ast.Not()) | ast.Compare():
                return self._translate_conditional(self.translate_condition(node), 1, 0)
            case ast.BoolOp(op=symbol, values=[head, *tail]):
                first = self.assign_temporary(self.translate_integer(head))
                rest = ast.BoolOp(symbol, tail) if len(tail) > 1 else tail[0]
                branches = (rest, first) if isinstance(symbol, ast.And) else (first, rest)
                return self._translate_conditional(
                    bool(first) if isinstance(first, int) else first, *branches
                )
            case ast.IfExp(test=test, body=if_true, orelse=if_false):
                return self._translate_conditional(
                    self.translate_condition(test), if_true, if_false
                )
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._translate_named_call(name, node)
            case ast.Call(func=ast.Attribute() as field, keywords=[]) if isinstance(
                hook := self.translate_value(field), FunctionType
            ):
                return self.translate_call(hook, self.translate_values(node.args))
        raise self.info.build_error(node, f"`{ast.unparse(node)}`")

    def _translate_named_call(self, name: str, node: ast.Call) -> Value:
        function = self.info.function.__globals__.get(name)
        arguments = self.translate_values(node.args)
        if isinstance(function, FunctionType) and function.__code__.co_argcount == len(arguments):
            return self.translate_call(function, arguments)

        match name, arguments:
            case "len", [items] if isinstance(items, Buffer):
                return len(items)
            case "int", [int() | str() as number]:
                return number
            case "abs", [_]:
                return self.translate_call(_BUILT_INS[name], arguments)
            case "min" | "max", [_, _, *_]:
                return reduce(
                    lambda *pair: self.translate_call(_BUILT_INS[name], list(pair)), arguments
                )
        raise self.info.build_error(node, f"`{ast.unparse(node)}`")

    def _translate_conditional(
        self, test: Condition, if_true: ast.expr | Integer, if_false: ast.expr | Integer
    ) -> Value:
        def translate_branch(branch: ast.expr | Integer) -> Integer:
            return self.translate_integer(branch) if isinstance(branch, ast.expr) else branch

        if isinstance(test, bool):
            return translate_branch(if_true if test else if_false)
        result = self.writer.allocate_variable()
        for header, branch in ((f"if {test}:", if_true), ("else:", if_false)):
            with self.writer.capture_lines() as block, self.writer.scope_temporaries():
                self.writer.write_line(f"{result} = {translate_branch(branch)}")
            self.writer.write_line(header, block)
        return result

    def translate_condition(self, node: ast.expr) -> Condition:
        """Translate `node` as a condition, which needs no variable."""
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                inner = self.translate_condition(operand)
                return not inner if isinstance(inner, bool) else f"(not {inner})"
            case ast.Compare(left=left, ops=[symbol, *symbols], comparators=[middle, *others]) if (
                any(map(has_call, others))
            ):  # as in Python, a later operand runs only if the chain holds up to it
                left_value, middle_value = map(
                    self.assign_temporary, self.translate_values([left, middle])
                )
                middle_name = f"<operand {id(node)}>"
                self.names[middle_name] = middle_value
                remainder = ast.copy_location(
                    ast.Compare(ast.Name(middle_name), symbols, others), node
                )
                comparison = self.translate_operation(left_value, symbol, middle_value, node)
                return self._translate_short_circuit(comparison, True, remainder)
            case ast.Compare(left=left, ops=symbols, comparators=others):
                operands = self.translate_values([left, *others])
                operands[1:-1] = map(self.assign_temporary, operands[1:-1])
                comparisons = [
                    self.translate_operation(first, symbol, second, node)
                    for first, symbol, second in zip(operands, symbols, operands[1:], strict=False)
                ]
                run_time_comparisons = [term for term in comparisons if term is not True]
                if False in run_time_comparisons or not run_time_comparisons:
                    return not run_time_comparisons
                return f"({' and '.join(run_time_comparisons)})"
            case ast.BoolOp(op=symbol, values=[head, *tail]):
                rest = ast.BoolOp(symbol, tail) if len(tail) > 1 else tail[0]
                return self._translate_short_circuit(
                    self.translate_condition(head), isinstance(symbol, ast.And), rest
                )
        number = self.translate_integer(node)
        return bool(number) if isinstance(number, int) else number

    def _translate_short_circuit(
        self, first: Condition, is_conjunction: bool, rest: ast.expr
    ) -> Condition:
        if isinstance(first, bool):
            return self.translate_condition(rest) if first == is_conjunction else first
        result = self.writer.allocate_variable()
        with self.writer.capture_lines() as block:
            second = self.translate_condition(rest)
        if not block:
            if isinstance(second, bool):
                return first if second == is_conjunction else second
            return f"({first} {'and' if is_conjunction else 'or'} {second})"
        # The second half has statements of its own, which must run only if it is reached.
        self.writer.write_line(f"{result} = {int(not is_conjunction)}")
        block.append(
            f"if {'' if is_conjunction else 'not '}{second}: {result} = {int(is_conjunction)}"
        )
        self.writer.write_line(f"if {first}:" if is_conjunction else f"if not {first}:", block)
        return result
