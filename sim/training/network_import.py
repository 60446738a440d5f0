"""Turns an ONNX policy into a team, and measures the error of quantisation in simulated play."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...host.errors import FieldsideError
from ...host.network import (
    FloatLayer,
    Floats,
    NetworkSpec,
    check_layer_shapes,
    get_output_slice,
    quantise_network,
    rescale_layers,
    run_float_layers,
)
from ...host.teams.team import Team, create_network_team
from ...robot.controller import TICK_MS
from ...robot.network.observation import INPUT_COUNT
from ...robot.network.policy_role import KICK, OUTPUT_COUNT
from ...robot.numeric.fixed_point import ONE
from ..match.match import Match, run_match
from ..match.match_factory import MatchFactory

_OPPONENTS = ("positional", "chasers")
_SAMPLES_PER_OPPONENT = 1000
_SAMPLE_TICKS = 8
_MATCH_S = 20
_MAX_MATCHES = 50
# The float layers differ from the model only by rounding, unless a Clip that they omit is active.
_MAX_CONVERSION_ERROR = 0.01


@dataclass(frozen=True)
class ImportedTeam:
    """A team, and how its integer network differs from the ONNX model in held-out play.

    The errors are in forward and turn, as fractions of top speed.
    """

    team: Team
    observation_count: int
    rms_error: float
    max_error: float
    kick_mismatch_fraction: float | None  # None without a kicker


class _Samples(NamedTuple):
    observations: Floats
    outputs: Floats  # the firmware's


def _sample_play(base_team: Team, network: NetworkSpec, first_seed: int) -> _Samples:
    """Return the inputs and outputs of every robot's `network`, from matches that it plays."""
    team = create_network_team(base_team.setup, network, base_team.gains)
    output_slice, observations, outputs = get_output_slice(len(network.layers)), [], []

    def record_robots(match: Match) -> None:
        for controller in match.state.sides[0].controllers:
            state = controller.policy_state
            if state.last_run_ms == (match.state.ticks - 1) * TICK_MS:
                observations.append(np.array(state.observer.inputs, np.float32))
                outputs.append(np.array(state.values, np.float32)[output_slice])

    for opponent_count, opponent in enumerate(_OPPONENTS, 1):
        factory = MatchFactory(team.setup, team, opponent, _MATCH_S)
        for seed in range(first_seed, first_seed + _MAX_MATCHES):
            if len(observations) < opponent_count * _SAMPLES_PER_OPPONENT:
                run_match(Match(factory, seed), record_robots, tick_stride=_SAMPLE_TICKS)
    if not observations:
        raise ValueError("no robot received a frame in simulated play; check [link]")
    return _Samples(*(np.divide(rows, ONE, dtype=np.float32) for rows in (observations, outputs)))


def _add_kick_output(layers: Sequence[FloatLayer], has_kicker: bool) -> list[FloatLayer]:
    """Return `layers` with a kick output of 0, if they have none and the robot has no kicker."""
    weights, biases, activation = layers[-1]
    if len(biases) == KICK and not has_kicker:
        weights, biases = np.pad(weights, ((0, 1), (0, 0))), np.pad(biases, (0, 1))
    elif len(biases) != OUTPUT_COUNT:
        expected = "3 (forward, turn and kick)" if has_kicker else "2 (forward and turn) or 3"
        raise ValueError(f"the model has {len(biases)} outputs; these robots need {expected}")
    return [*layers[:-1], FloatLayer(weights, biases, activation)]


def _calibrate_network(layers: Sequence[FloatLayer], base_team: Team) -> NetworkSpec:
    """Quantise `layers` for the observations of a random network's play, and then of their own."""
    weights = np.random.default_rng(0).normal(0, 0.2, (OUTPUT_COUNT, INPUT_COUNT))
    biases = np.zeros(OUTPUT_COUNT, np.float32)
    network = quantise_network([FloatLayer(weights.astype(np.float32), biases, "tanh")])
    observations = np.zeros((0, INPUT_COUNT), np.float32)
    for _ in range(2):
        observations = np.vstack((observations, _sample_play(base_team, network, 0).observations))
        network = quantise_network(rescale_layers(layers, observations))
    return network


def _compute_speed_errors(outputs: Floats, expected_outputs: Floats) -> Floats:
    errors: Floats = abs(outputs[:, :KICK].clip(-1, 1) - expected_outputs[:, :KICK].clip(-1, 1))
    return errors


def _compute_rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def import_onnx_policy(path: Path, base_team: Team) -> ImportedTeam:
    """Return a team that plays the model at `path`, with `base_team`'s set-up and gains."""
    from ...host.onnx_model import OnnxPolicy  # requires the extra

    policy, has_kicker = OnnxPolicy(path), bool(base_team.setup.robot.kick_m_s)
    try:
        layers = _add_kick_output(policy.layers, has_kicker)
        check_layer_shapes([layer.weights.shape for layer in layers])
        with np.errstate(all="ignore"):
            network = _calibrate_network(layers, base_team)
        observations, outputs = _sample_play(base_team, network, _MAX_MATCHES)
    except ValueError as error:
        raise FieldsideError(f"{path}: {error}") from None
    actions = policy.compute_actions(observations)
    conversion_error = _compute_rms(
        _compute_speed_errors(run_float_layers(layers, observations), actions)
    )
    if not conversion_error <= _MAX_CONVERSION_ERROR:
        raise FieldsideError(
            f"{path}: a Clip, Min or Max changes the actions by {conversion_error:.3f} RMS; the "
            f"limit is {_MAX_CONVERSION_ERROR}, since a robot clips only its outputs, at ±1"
        )
    errors = _compute_speed_errors(outputs, actions)
    return ImportedTeam(
        create_network_team(base_team.setup, network, base_team.gains),
        len(observations),
        _compute_rms(errors),
        float(errors.max()),
        float(np.mean((outputs[:, KICK] > 0) != (actions[:, KICK] > 0))) if has_kicker else None,
    )
