"""Calls from compiled code to addresses that are passed at run time, so that it can be cached."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _emit_call(builder: Any, result_type: Any, function: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(function, signature.as_pointer()), arguments)


@intrinsic  # type: ignore[untyped-decorator]
def call_double_setter(_: Any, function: Any, target: Any, values: Any) -> Any:
    """Call the C function `void function(target, *values)`, whose `values` are doubles."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        doubles = [builder.extract_value(arguments[2], index) for index in range(len(values))]
        _emit_call(builder, ir.VoidType(), arguments[0], [arguments[1], *doubles])

    return types.void(function, target, values), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def call_double_getter(_: Any, function: Any, target: Any) -> Any:
    """Call the C function `double function(target)`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_call(builder, ir.DoubleType(), arguments[0], [arguments[1]])

    return types.float64(function, target), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def call_vector_getter(_: Any, function: Any, target: Any) -> Any:
    """Call the C function `function(target)`, which returns a struct of two doubles."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = ir.LiteralStructType([ir.DoubleType()] * 2)
        vector = _emit_call(builder, pair, arguments[0], [arguments[1]])
        parts = [builder.extract_value(vector, index) for index in range(2)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.float64, 2)(function, target), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def call_with_records(
    _: Any, function: Any, number: Any, first: Any, second: Any, third: Any, fourth: Any
) -> Any:
    """Call the C function `int64 function(number, first, second, third, fourth)`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_call(builder, ir.IntType(64), arguments[0], list(arguments[1:]))

    return types.int64(function, types.int64, first, second, third, fourth), generate_code
