"""Transpiles the controller into a few viper functions over flat memory.

On a robot each object exists once, so every field has a fixed address and every setting is a
constant. That removes attribute lookups and most calls, which dominate MicroPython's run time.
Tests check that the source and the output give identical commands.
"""

import ast
from array import array
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, Literal, NamedTuple

from .call_graph import analyse_function, find_shared_functions
from .code_writer import CodeWriter
from .expressions import ExpressionTranslator, Value, has_call
from .memory_layout import Buffer, MemoryLayout

Style = Literal["plain", "viper32", "viper64"]
# In `transpile_module`'s arguments, a placeholder for an integer that is passed at run time.
RUN_TIME_INTEGER = "run_time_integer"


class TranspiledModule(NamedTuple):
    """A generated module's source and initial memory."""

    source: str
    memory: bytes  # the module reads this from a `.bin` file of its own name


class _Program:
    def __init__(self, entry: FunctionType, constants: tuple[object, ...], style: Style) -> None:
        self.layout = MemoryLayout(constants)
        self.style = style
        fields = (value for owner in constants for value in vars(owner).values())
        self.shared = find_shared_functions(entry, list(filter(callable, fields)))
        self.definitions = CodeWriter()
        self._names: dict[tuple[object, ...], str] = {}

    def define_function(self, function: FunctionType, arguments: Sequence[Value]) -> str:
        """Specialise `function` for the objects in `arguments`, and return its name.

        The specialised function takes only the integer arguments.
        """
        key = (function, *(0 if isinstance(value, int | str) else id(value) for value in arguments))
        if key in self._names:
            return self._names[key]
        name = self._names[key] = f"{function.__name__}_{len(self._names)}"
        writer = CodeWriter()
        inputs = [
            writer.allocate_variable() if isinstance(argument, int | str) else argument
            for argument in arguments
        ]
        _FunctionTranslator(self, function, writer, inputs).write_function()
        text = "\n".join(writer.lines)
        is_viper = self.style != "plain"
        blocks = (("m", "ptr32", "_words"), ("b", "ptr8", "_octets"))
        prologue = [
            f"{letter} = {cast}({block})" if is_viper else f"{letter} = {block}"
            for letter, cast, block in blocks
            if f"{letter}[" in text
        ]
        parameters = ", ".join(
            f"{argument}: int" for argument in inputs if isinstance(argument, str)
        )
        if is_viper:
            self.definitions.write_line("@micropython.viper")
        self.definitions.write_line(f"def {name}({parameters}) -> int:", prologue + writer.lines)
        return name


class _FunctionTranslator(ExpressionTranslator):
    """Translates one function's statements, as a definition or inlined in its caller."""

    def __init__(
        self, program: _Program, function: FunctionType, writer: CodeWriter, arguments: list[Value]
    ) -> None:
        super().__init__(
            analyse_function(function), writer, program.layout, program.style == "viper64"
        )
        self._program = program
        self._result: str | None = None  # the variable for an inlined function's result
        self._returned_flag = ""
        self._early_return_count = 0
        self._loop_depth = 0
        self._variables = {name: writer.allocate_variable() for name in self.info.assignments}
        for name, value in zip(self.info.parameters, arguments, strict=True):
            if name in self._variables and isinstance(value, int | str):
                writer.write_line(f"{self._variables[name]} = {value}")
                value = self._variables[name]
            self.names[name] = self.assign_temporary(value)

    def translate_call(self, function: FunctionType, arguments: list[Value]) -> Value:
        """Write a call to `function`, or inline it, and return its result."""
        if function in self._program.shared:
            name = self._program.define_function(function, arguments)
            numbers = ", ".join(
                str(argument) for argument in arguments if isinstance(argument, int | str)
            )
            text = f"{name}({numbers})"
            return self.writer.allocate_variable(
                text if self._program.style == "plain" else f"int({text})"
            )
        match analyse_function(function).body:
            case [ast.Return(value=ast.expr() as expression)]:
                callee = _FunctionTranslator(self._program, function, self.writer, arguments)
                return callee.translate_value(expression)
        result = self.writer.allocate_variable()
        with self.writer.scope_temporaries():
            callee = _FunctionTranslator(self._program, function, self.writer, arguments)
            callee.write_inline(result)
        return result

    def write_function(self) -> None:
        """Write the body of a function that is not inlined."""
        if not self._write_block(self.info.body, is_last=True):
            self.writer.write_line("return 0")

    def write_inline(self, result: str) -> None:
        """Inline the body. With no goto, an early return breaks out of a loop that runs once."""
        self._result, self._returned_flag = result, self.writer.allocate_variable()
        with self.writer.capture_lines() as block:
            self._write_block(self.info.body, is_last=True)
        if any(line.strip() == f"{self._returned_flag} = 1" for line in block):
            self.writer.write_line(f"{self._returned_flag} = 0")
        if self._early_return_count:
            self.writer.write_line("while True:", [*block, "break"])
        else:
            self.writer.lines += block

    def _write_block(self, statements: list[ast.stmt], is_last: bool) -> bool:
        """Return whether the block's end is unreachable. `is_last`: the function ends with it."""
        for statement in statements:
            with self.writer.scope_temporaries():
                if self._write_statement(statement, is_last and statement is statements[-1]):
                    return True
        return False

    def _write_statement(self, node: ast.stmt, is_last: bool) -> bool:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=sources)):
                temporaries = [
                    self.writer.allocate_variable(self.translate_integer(source))
                    for source in sources
                ]
                for target, value in zip(targets, temporaries, strict=True):
                    self._write_assignment(target, value)
            case ast.Assign(targets=targets, value=source):
                value = self.translate_value(source)
                if len(targets) > 1 or has_call(targets[0]):
                    value = self.assign_temporary(value)
                for target in targets:
                    self._write_assignment(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as source):
                self._write_assignment(target, self.translate_value(source))
            case ast.AugAssign(target=target, op=symbol, value=source):
                old_value, operand = self.translate_values([target, source])
                self._write_assignment(
                    target, self.translate_operation(old_value, symbol, operand, node)
                )
            case ast.Expr(value=ast.Call() as call):
                self.translate_value(call)
            case ast.If():
                return self._write_if(node, is_last)
            case ast.While(orelse=[]) | ast.For(orelse=[]):
                self._write_loop(node)
            case ast.Return():
                self._write_return(node, is_last)
                return True
            case ast.Break() | ast.Continue():
                self.writer.write_line(ast.unparse(node))
                return True
            case ast.Pass():
                pass
            case _:
                raise self.info.build_error(node, f"`{ast.unparse(node).splitlines()[0]}`")
        return False

    def _write_assignment(self, target: ast.expr, value: Value) -> None:
        if not isinstance(target, ast.Name):
            if isinstance(target, ast.Attribute | ast.Subscript):
                if self.layout.is_constant(self.translate_value(target.value)):
                    raise self.info.build_error(target, "an assignment to a flashed setting")
                if isinstance(target, ast.Attribute):
                    self.translate_integer(target)  # rejects a missing field, or an object
            self.writer.write_line(
                f"{self.get_lvalue(target)} = {self.require_integer(value, target)}"
            )
            return
        name = target.id
        is_assigned_once = self.info.assignments[name] == 1 and name not in self.info.parameters
        if is_assigned_once and not isinstance(value, str):
            self.names[name] = value
        elif isinstance(value, int | str):
            self.names[name] = self._variables[name]
            self.writer.write_line(f"{self._variables[name]} = {value}")
        else:
            raise self.info.build_error(target, f"one name, `{name}`, for more than one object")

    def _write_if(self, node: ast.If, is_last: bool) -> bool:
        test = self.translate_condition(node.test)
        if isinstance(test, bool):
            return self._write_block(node.body if test else node.orelse, is_last)
        with self.writer.capture_lines() as block:
            body_exits = self._write_block(node.body, is_last)
        self.writer.write_line(f"if {test}:", block)
        with self.writer.capture_lines() as block:
            else_exits = self._write_block(node.orelse, is_last)
        if block:
            self.writer.write_line("else:", block)
        return body_exits and else_exits

    def _write_loop(self, node: ast.While | ast.For) -> None:
        prologue: list[str] = []
        match node:
            case ast.While():
                with self.writer.capture_lines() as prologue:
                    test = self.translate_condition(node.test)
                header = "while True:" if prologue else f"while {test}:"
                if prologue:
                    prologue.append(f"if not {test}: break")
            case ast.For(
                target=ast.Name(id=name), iter=ast.Call(func=ast.Name(id="range"), args=bounds)
            ):
                numbers = [
                    self.require_integer(bound, node) for bound in self.translate_values(bounds)
                ]
                if len(numbers) == 3 and isinstance(numbers[2], str):
                    raise self.info.build_error(node, "a range whose step varies")
                self.names[name] = self._variables[name]
                header = f"for {self.names[name]} in range({', '.join(map(str, numbers))}):"
            case _:
                raise self.info.build_error(node, "a loop over anything but a range")
        early_return_count = self._early_return_count
        self._loop_depth += 1
        with self.writer.capture_lines() as block:
            self._write_block(node.body, is_last=False)
        self._loop_depth -= 1
        self.writer.write_line(header, prologue + block)
        if self._early_return_count > early_return_count:
            self.writer.write_line(f"if {self._returned_flag}: break")

    def _write_return(self, node: ast.Return, is_last: bool) -> None:
        value = self.translate_integer(node.value) if node.value else 0
        if self._result is None:
            self.writer.write_line(f"return {value}")
            return
        if node.value:
            self.writer.write_line(f"{self._result} = {value}")
        if self._loop_depth:
            self.writer.write_line(f"{self._returned_flag} = 1")
        if not is_last:
            self._early_return_count += 1
            self.writer.write_line("break")


def transpile_module(
    entry: Any,
    arguments: Sequence[object],
    constants: tuple[object, ...],
    exports: Mapping[str, Buffer],
    style: Style,
) -> TranspiledModule:
    """Transpile `entry` to a module that also has a memoryview for each of `exports`.

    The generated function takes the RUN_TIME_INTEGER `arguments`. The fields of `constants` become
    literals.
    """
    program = _Program(entry, constants, style)
    layout = program.layout
    lines = [f"{entry.__name__} = {program.define_function(entry, arguments)}"]
    for name, items in exports.items():
        block = "_words" if isinstance(items, array) else "_octets"
        start = layout.get_array_offset(items)
        lines.append(f"{name} = memoryview({block})[{start}:{start + len(items)}]")
    prologue = [
        "from array import array",
        f"_words = array('i', bytes({4 * len(layout.words)}))",
        f"_octets = bytearray({len(layout.byte_block)})",
        "with open(__file__.rsplit('.', 1)[0] + '.bin', 'rb') as _file:",
        " _file.readinto(_words)",
        " _file.readinto(_octets)",
    ]
    return TranspiledModule(
        "\n".join(prologue + program.definitions.lines + lines) + "\n", layout.serialise_memory()
    )
