"""The `policy` role in one controller: its observation, its arithmetic and the limits after it."""

import numpy as np
import pytest

from fieldside.host.network import quantise_network
from fieldside.robot.network.inference import run_network
from fieldside.robot.network.observation import INPUT_COUNT
from fieldside.robot.numeric.arrays import zeros
from fieldside.robot.world import HALT, POLICY_ROLE
from support.controller_harness import THESIS, VSSS, ControllerHarness, FakeHost, create_world
from support.networks import (
    create_constant_network,
    create_test_team,
    generate_layers,
    generate_network,
)

WORLD = create_world(role=POLICY_ROLE)


def start_robot(network, setup=VSSS):
    harness, host = ControllerHarness(setup, create_test_team(setup, network)), FakeHost()
    harness.receive_chunk(host.build_session_frame())
    return harness, host


def test_speed_cap_and_slew_limit_apply_after_network():
    harness, host = start_robot(create_constant_network(9, 0))
    harness.controller.chassis.speed_cap_mm_s, speeds_mm_s = 400, [0]
    for index in range(12):
        world = create_world((600, 0), [(10 * index, 0, 0)], role=POLICY_ROLE)
        harness.step(host.build_world_frame(world))
        speeds_mm_s.append(harness.controller.drive.forward_mm_s)
    assert max(speeds_mm_s) == 400
    assert max(np.diff(speeds_mm_s)) <= VSSS.robot.slew_m_s2 * 25


@pytest.mark.parametrize(
    "build_frame",
    [
        lambda host: host.build_world_frame(WORLD, state=HALT),
        lambda host: b"",
        lambda host: host.build_world_frame(create_world(teammates=[None], role=POLICY_ROLE)),
        lambda host: host.build_world_frame(create_world(None, role=POLICY_ROLE)),
    ],
    ids=["halt", "no signal", "robot unseen", "ball unseen"],
)
def test_stops_override_network(build_frame):
    harness, host = start_robot(create_constant_network(1, 0, 1), THESIS)
    for _ in range(5):
        harness.step(host.build_world_frame(WORLD))
    assert min(harness.duty) > 0 and harness.controller.player.kick
    for _ in range(30):
        harness.step(build_frame(host))
    assert harness.duty == (0, 0)


def test_robot_without_network_rejects_policy_role():
    harness, host = ControllerHarness(), FakeHost()
    harness.receive_chunk(host.build_session_frame())
    assert {harness.step(host.build_world_frame(WORLD)) for _ in range(5)} == {(0, 0)}


@pytest.mark.parametrize("setup", [VSSS, THESIS])
def test_mirrored_world_gives_same_inputs_and_opposite_turn(setup):
    def observe_world(sign):
        harness, host = start_robot(generate_network(), setup)
        teammates = [(-100, 60 * sign, 512 * sign % 4096), (-500, -200 * sign, 0)]
        opponents = [(420, 300 * sign), (0, -400 * sign)]
        world = create_world((250, 150 * sign), teammates, opponents, POLICY_ROLE, (0, 320 * sign))
        harness.step(host.build_world_frame(world))
        controller = harness.controller
        return np.array(controller.policy_state.observer.inputs), controller.drive.target_turn_mm_s

    (inputs, turn_mm_s), (mirrored_inputs, mirrored_turn_mm_s) = map(observe_world, (1, -1))
    assert np.count_nonzero(inputs) > 30 and abs(turn_mm_s) > 20
    assert mirrored_inputs == pytest.approx(inputs, abs=24)  # rounding, in 1024ths
    assert mirrored_turn_mm_s == pytest.approx(-turn_mm_s, abs=10)


@pytest.mark.parametrize(
    ("activation", "function"), [("relu", lambda values: values.clip(0)), ("tanh", np.tanh)]
)
def test_integer_outputs_are_within_3_percent_of_float_outputs(activation, function):
    layers = generate_layers((64, 64), activation)
    network, values = quantise_network(layers).build_robot_network(), zeros(256)
    for inputs in np.random.default_rng(1).integers(-1024, 1024, (10, INPUT_COUNT)):
        for index, value in enumerate(inputs.tolist()):
            values[index] = value
        expected = inputs / 1024
        for layer in layers:
            linear = layer.weights @ expected + layer.biases
            expected = function(linear)
        offset = run_network(network, values)
        assert np.array(values[offset : offset + 3]) / 1024 == pytest.approx(linear, abs=0.03)
