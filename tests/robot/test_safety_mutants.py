"""Any small change to the safety module must fail one of its tests."""

import ast
import copy
import inspect
import runpy
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType

from fieldside.robot import safety

TREE = ast.parse(inspect.getsource(safety))
TESTS = [
    test
    for name, test in runpy.run_path(Path(__file__).with_name("test_safety.py")).items()
    if name.startswith("test_")
]
OPERATOR_MUTATIONS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.FloorDiv,),
    ast.FloorDiv: (ast.Mult,),
    ast.BitAnd: (ast.BitOr,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.USub: (ast.UAdd,),
}


def generate_mutations(node):
    """Yield pairs of a field of `node` and a wrong value for it."""
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "value", not node.value
    elif isinstance(node, ast.Constant) and isinstance(node.value, int):
        yield from (("value", node.value + change) for change in (1, -1))
    elif isinstance(node, ast.Compare):
        yield from (("ops", [operator()]) for operator in OPERATOR_MUTATIONS[type(node.ops[0])])
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp | ast.AugAssign):
        yield from (("op", operator()) for operator in OPERATOR_MUTATIONS[type(node.op)])
    if isinstance(node, ast.If | ast.IfExp):
        yield from (("test", ast.Constant(outcome)) for outcome in (True, False))
    if isinstance(node, ast.FunctionDef | ast.If):
        for index, statement in enumerate(node.body):
            if not isinstance(getattr(statement, "value", None), ast.Constant) or (
                isinstance(statement, ast.Assign | ast.Return)
            ):
                yield "body", [*node.body[:index], ast.Pass(), *node.body[index + 1 :]]


def generate_mutants():
    tree = copy.deepcopy(TREE)
    for node in list(ast.walk(tree)):
        for field, value in list(generate_mutations(node)):
            original = getattr(node, field)
            setattr(node, field, value)
            yield ast.unparse(tree)
            setattr(node, field, original)


def install_source(source):
    """Patch the module in place, because the controller imports its functions by name."""
    scope = {"__name__": safety.__name__, "__package__": safety.__package__}
    exec(source, scope)
    safety.Safety.__init__.__code__ = scope["Safety"].__init__.__code__
    for name, value in scope.items():
        if isinstance(value, FunctionType):
            getattr(safety, name).__code__ = value.__code__
        elif isinstance(value, int):
            setattr(safety, name, value)


@contextmanager
def restore_module_on_exit():
    original_globals = dict(vars(safety))
    functions = [value for value in original_globals.values() if isinstance(value, FunctionType)]
    codes = {function: function.__code__ for function in (*functions, safety.Safety.__init__)}
    try:
        yield
    finally:
        vars(safety).update(original_globals)
        for function, code in codes.items():
            function.__code__ = code


def is_survivor(source):
    with restore_module_on_exit():
        install_source(source)
        try:
            for test in TESTS:
                test()
        except Exception:
            return False
    return True


def test_no_mutant_survives():
    original = ast.unparse(TREE)
    assert is_survivor(original)
    sources = list(generate_mutants())
    assert len(sources) > 100
    changed_lines = [
        set(source.splitlines()) ^ set(original.splitlines())
        for source in filter(is_survivor, sources)
    ]
    assert changed_lines == []
