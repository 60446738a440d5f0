"""The transpiler on programs other than the controller."""

import subprocess

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.firmware.bundle import compile_mpy, write_bundle
from fieldside.host.transpiler.transpiler import RUN_TIME_INTEGER, transpile_module
from fieldside.robot.numeric.arrays import zeros
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter

INPUT_PAIRS = [(a, b) for a in (-70000, -3, 0, 1, 2, 9) for b in (-5, 0, 1, 4, 300)]


class State:
    def __init__(self):
        self.count = -2
        self.items = zeros(4)


def add_to_count(state, increment):
    state.count += increment
    return state.count


def find_first_above(state, limit):
    for outer in range(2):
        for inner in range(1, -1, -1):
            if state.items[2 * outer + inner] > limit:
                return 2 * outer + inner
    return -1


def evaluate_side_effects(state, a, b):
    state.items[add_to_count(state, 1) & 3] = state.count
    return (
        state.count
        - add_to_count(state, a)
        + min(state.count, add_to_count(state, b), 5)
        + state.items[1]
    )


def evaluate_short_circuits(state, a, b):
    if (a > 0 and add_to_count(state, 1) > b) or not (b or add_to_count(state, 2)):
        a = -a
    return (a or b) + 3 * (a and add_to_count(state, 5)) + (a < b <= 4) + (not a) + ~b + state.count


def evaluate_loops(state, a, b):
    state.items[a & 3], state.items[b & 3] = b, a
    total = 0
    while add_to_count(state, 1) % 5:
        total += 1
        if total == 2:
            continue
        total += find_first_above(state, b) + 2
    return total + a // 7 + a % 7 + (a >> 2) + abs(b) * len(state.items)


@pytest.mark.parametrize("entry", [evaluate_side_effects, evaluate_short_circuits, evaluate_loops])
def test_transpiled_code_matches_source(tmp_path, entry):
    interpreter, state = get_desktop_interpreter(), State()
    module = transpile_module(
        entry, (State(), RUN_TIME_INTEGER, RUN_TIME_INTEGER), (), {}, interpreter.target.style
    )
    code = compile_mpy("core", module.source, interpreter.target)
    write_bundle({"core.mpy": code, "core.bin": module.memory}, tmp_path)
    script = f"import core; print([core.{entry.__name__}(a, b) for a, b in {INPUT_PAIRS}])"
    output = subprocess.check_output([*interpreter.command, "-c", script], cwd=tmp_path, text=True)
    assert output.strip() == str([entry(state, a, b) for a, b in INPUT_PAIRS])


def use_true_division(state, a):
    return a / 2


def use_float(state, a):
    return a * 0.5


def create_list(state, a):
    return [a, a]


def call_recursively(state, a):
    return call_recursively(state, a)


def assign_unknown_field(state, a):
    state.cuont = a


def call_print(state, a):
    print(a)


@pytest.mark.parametrize(
    "entry",
    [use_true_division, use_float, create_list, call_recursively, assign_unknown_field, call_print],
)
def test_unsupported_code_error_names_line(entry):
    line = entry.__code__.co_firstlineno + 1
    with pytest.raises(
        FieldsideError, match=f"test_transpiler.py, line {line}: firmware cannot use"
    ):
        transpile_module(entry, (State(), RUN_TIME_INTEGER), (), {}, "plain")
