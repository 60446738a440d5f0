import random

import numpy as np
import pytest

from fieldside.host.config.parameters import NUMERIC_KEYS, get_bounds, get_value
from fieldside.host.config.pitches import PITCHES
from fieldside.host.config.settings import load_settings
from fieldside.host.errors import FieldsideError
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.training.randomisation import RandomisedFactory, draw_values

FIRASIM = PITCHES["firasim-3v3"]


def draw_samples(setup):
    rng = random.Random(0)
    draws = [draw_values(setup, rng) for _ in range(200)]
    return {key: np.array([values[key] for values in draws]) for key in draws[0]}


def test_every_physical_parameter_varies_round_its_value_within_its_bounds():
    setup = FIRASIM.replace_fields(robot=FIRASIM.robot.replace_fields(kick_m_s=1))
    samples_by_key = draw_samples(setup)
    assert set(NUMERIC_KEYS) - samples_by_key.keys() == {"robot.slew_m_s2"}  # it is firmware's
    for key, samples in samples_by_key.items():
        minimum, maximum = get_bounds(key)
        assert minimum <= samples.min() < samples.max() <= maximum, key
        assert samples.min() <= get_value(setup, key) <= samples.max(), key


def test_absent_kicker_and_limits_stay_absent():
    samples = draw_samples(PITCHES["vsss-3v3"])
    assert not samples["robot.kick_m_s"].any()
    assert not samples.keys() & {"robot.max_acceleration_m_s2", "ball.sliding_m_s2"}


def test_spread_is_at_least_the_saved_uncertainty(tmp_path):
    path = tmp_path / "fieldside.toml"
    path.write_text('[uncertainty]\n"robot.track_m" = 0.005\nlink.latency_ms = 15\n')
    samples = draw_samples(load_settings(path).get_setup())
    assert samples["robot.track_m"].std() > 0.0045
    assert samples["link.latency_ms"].std() > 13.5
    path.write_text("[uncertainty]\nrobot.grips = 0.1\n")
    with pytest.raises(FieldsideError, match=r"did you mean robot\.grip"):
        load_settings(path).get_setup()


def test_physics_takes_the_drawn_values_and_controllers_do_not():
    nominal = MatchFactory(FIRASIM, "rule", "rule")
    nominal_bytes = nominal.create_state_array().tobytes()
    factory = RandomisedFactory(nominal, 5)
    sides = (
        SideOptions(
            "rule", true_robots={index: factory.robots[first + index] for index in range(3)}
        )
        for first in (0, 5)
    )
    expected = MatchFactory(factory.setup, *sides).create_state_array()[0]
    state, nominal_state = factory.create_state_array()[0], nominal.create_state_array()[0]
    assert state["bodies"] == expected["bodies"] != nominal_state["bodies"]
    assert state["sides"][1]["link"] == expected["sides"][1]["link"]
    for name in ("playbook", "controllers"):
        assert np.array_equal(state["sides"][name], nominal_state["sides"][name])
    assert nominal.create_state_array().tobytes() == nominal_bytes
    assert RandomisedFactory(nominal, 5).robots == factory.robots
    assert RandomisedFactory(nominal, 6).robots != factory.robots
