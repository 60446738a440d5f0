"""One source gives the same commands on CPython, MicroPython and numba."""

import ast
import os
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from fieldside.host.jit.compiler import rebind_globals
from fieldside.robot.numeric.arrays import zeros
from support import ROOT
from support.boards.qemu_arm import ARM, needs_arm
from support.networks import create_extreme_network, generate_network
from support.runtimes import sequence_player
from support.runtimes.frame_sequences import ROLES, SETUPS, generate_script, load_recorded_script
from support.runtimes.runners import (
    run_on_cpython,
    run_on_micropython,
    run_on_numba,
    run_transpiled,
)

# A directory of third-party camera recordings, which are not part of the project.
TRACKS_DIRECTORY = os.environ.get("FIELDSIDE_TRACKS")
TEAMS = [
    (0, "thesis"),
    (3, "thesis"),
    (0, "skilled"),
    (1, "skilled"),
    (2, "evolved"),
    (3, "evolved"),
]


def assert_runtimes_agree(script):
    expected = run_on_cpython(*script)
    assert_array_equal(run_on_micropython(*script), expected)
    assert_array_equal(run_transpiled(*script), expected)
    assert_array_equal(run_on_numba(*script), expected)
    return expected


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize(("seed", "kind"), TEAMS)
def test_generated_frames_give_identical_commands_with_heap_locked(setup, seed, kind):
    commands = assert_runtimes_agree(generate_script(SETUPS[setup], seed, kind))
    assert (commands[:, 0] != 0).mean() > 0.2


@pytest.mark.parametrize(
    "path", sorted(Path(TRACKS_DIRECTORY).glob("*.csv")) if TRACKS_DIRECTORY else [], ids=str
)
@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("team", ["rule", "champion"])
def test_recordings_give_identical_commands(path, role, team):
    assert assert_runtimes_agree(load_recorded_script(path, role, team))[:, :2].any()


@needs_arm
@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize(("seed", "kind"), TEAMS)
def test_arm_machine_code_gives_identical_commands(setup, seed, kind):
    script = generate_script(SETUPS[setup], seed, kind)
    assert_array_equal(run_transpiled(*script, ARM), run_on_cpython(*script))


def build_range_check(node, low, high):
    """Return `node` inside an inline check, which is quicker than a call. `| 0` rejects floats."""
    source = f"_value if {low} <= (_value := None) | 0 <= {high} else _fail(str(_value))"
    check = ast.parse(source, mode="eval").body
    check.test.comparators[0].left.value = node
    return check


class ArithmeticChecker(ast.NodeTransformer):
    """Wraps the result of every operation, and every shift count, in a check."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.RShift):
            node.right = build_range_check(node.right, 0, 30)
        return build_range_check(node, 1 - 2**30, 2**30 - 1)

    def visit_arg(self, node):
        return node  # `|` in an annotation is not arithmetic

    def visit_AugAssign(self, node):
        before = ast.parse(ast.unparse(node.target), mode="eval").body
        return ast.Assign([node.target], self.visit(ast.BinOp(before, node.op, node.value)))


@pytest.fixture(scope="module")
def checked_player(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checked") / "checked_robot"
    directory.mkdir()
    for source in (ROOT / "robot").rglob("*.py"):
        tree = ast.fix_missing_locations(ArithmeticChecker().visit(ast.parse(source.read_text())))
        copy = directory / source.relative_to(ROOT / "robot")
        copy.parent.mkdir(exist_ok=True)
        copy.write_text(f"from pytest import fail as _fail\n{ast.unparse(tree)}")
    sys.path.insert(0, str(directory.parent))
    from checked_robot import firmware

    sys.path.pop(0)
    return rebind_globals(
        sequence_player.play_script, lambda value: firmware.run_step if callable(value) else value
    )


@pytest.mark.parametrize("setup", SETUPS)
def test_intermediate_values_stay_below_2_to_30(setup, checked_player):
    for seed, kind in [*TEAMS, *((seed, "skilled") for seed in range(5, 15, 2))]:
        script = generate_script(SETUPS[setup], seed, kind)
        assert run_on_cpython(*script, play=checked_player)[:, :2].any()


@pytest.mark.parametrize(
    ("setup", "robot_count", "network"),
    [
        ("vsss", 1, generate_network((6, 5), "relu")),
        ("thesis", 2, generate_network((5, 4, 7), "tanh")),
        ("small", 3, create_extreme_network()),
        ("limited", 4, generate_network()),
        ("wide", 5, create_extreme_network()),
    ],
)
def test_network_gives_identical_commands_with_values_below_2_to_30(
    setup, robot_count, network, checked_player
):
    script = generate_script(SETUPS[setup], robot_count, "skilled", 150, network, robot_count)
    expected = assert_runtimes_agree(script)
    assert_array_equal(run_on_cpython(*script, play=checked_player), expected)
    script[1].network.biases[:] = script[1].network.multipliers[:] = zeros(512)
    assert (run_on_cpython(*script) != expected).any()  # so the network was in control


@needs_arm
@pytest.mark.parametrize("network", [generate_network((8, 8), "tanh"), create_extreme_network()])
def test_network_gives_identical_commands_on_arm(network):
    script = generate_script(SETUPS["large"], 1, "skilled", 150, network)
    assert_array_equal(run_transpiled(*script, ARM), run_on_cpython(*script))
