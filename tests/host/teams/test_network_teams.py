"""Teams with a network: `neural`, their files, and everything that assigns the role `policy`."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.config.settings import Settings
from fieldside.host.errors import FieldsideError
from fieldside.host.evolution.program_trees import ProgramSpec
from fieldside.host.teams import shipped_networks
from fieldside.host.teams.loader import load_team, resolve_team
from fieldside.host.teams.team import apply_rule_roles
from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.host.visualisation.potential_field_map import compute_field_map
from fieldside.robot.opcodes import PLAY_POLICY
from fieldside.robot.world import GOALKEEPER, POLICY_ROLE
from fieldside.sim import api
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.match.recording import capture_world_snapshot
from fieldside.sim.match.team_resolver import resolve_contender
from fieldside.sim.training.resume import EvolutionRun
from support.networks import create_constant_network, create_test_team, generate_network

VSSS = PITCHES["vsss-3v3"]
NETWORKS = {
    name: generate_network(seed=seed)
    for seed, name in enumerate(shipped_networks.NETWORK_SETUP_NAMES)
}


@pytest.fixture(autouse=True)
def install_generated_networks(tmp_path, monkeypatch):
    monkeypatch.setattr(shipped_networks, "DATA_DIRECTORY", tmp_path)
    for name, network in NETWORKS.items():
        api.save_team(create_test_team(PITCHES[name], network), tmp_path / f"neural-{name}.json")


def replace_robot(**changes):
    return VSSS.replace_fields(robot=VSSS.robot.replace_fields(**changes))


def start_match(team):
    match = Match(MatchFactory(VSSS, team, "idle"), 0)
    match.run_ticks(20)
    return match


def get_played_roles(team):
    controllers = start_match(team).state.sides[0].controllers
    return sorted(int(controllers[robot_id].world.role[robot_id]) for robot_id in range(3))


def test_each_setup_gets_its_own_network():
    for name, network in NETWORKS.items():
        assert resolve_team("neural", PITCHES[name]).network == network
    fira_settings = Settings().apply_firasim_defaults("robot", "ball", "link")
    assert load_team("neural", fira_settings, "vsss-3v3").network == NETWORKS["firasim-3v3"]
    setup = replace_robot(left_trim=1.3, top_speed_m_s=1.1, dead_band=0.2)
    setup = setup.replace_fields(link=VSSS.link.replace_fields(latency_ms=150))
    assert resolve_team("neural", setup).network == NETWORKS["vsss-3v3"]


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        (PITCHES["thesis-4v4"], "team size.*train --method ppo --pitch thesis-4v4 --out"),
        (replace_robot(top_speed_m_s=0.5), "these robots.*ppo --pitch vsss-3v3 --out"),
        (replace_robot(shape="round"), "these robots"),
        (
            VSSS.replace_fields(pitch=VSSS.pitch.replace_fields(robots_per_side=2)),
            "this pitch and team size.*fieldside train --method ppo --out",
        ),
    ],
)
def test_untrained_setup_gives_training_command(setup, expected):
    with pytest.raises(FieldsideError, match=expected):
        resolve_team("neural", setup)


@pytest.mark.parametrize(
    "changes",
    [
        {"shift": 32},
        {"multipliers": [1024] * 6},
        {"biases": [0] * 5},
        {"biases": [2**21] * 6},
        {"weights": "AAAAAAAA"},
        {"weights": "gICA" * 144},  # -128
        {"weights": "?"},
        {"activation": "gelu"},
    ],
)
def test_invalid_layer_is_rejected_on_load(changes):
    values = json.loads(serialise_team(create_test_team(VSSS)))
    values["network"]["layers"][0] |= changes
    with pytest.raises(FieldsideError, match="not a usable team file: network"):
        parse_team(json.dumps(values).encode(), Path("team.json"))


def test_roles_file_assigns_shipped_network(tmp_path):
    (path := tmp_path / "mixed.py").write_text('FORMATIONS = ["goalkeeper policy policy"]\n')
    team = resolve_team(path, VSSS)
    assert team.network == NETWORKS["vsss-3v3"]
    assert get_played_roles(team) == [GOALKEEPER, POLICY_ROLE, POLICY_ROLE]
    with pytest.raises(FieldsideError, match="network is null"):
        parse_team(serialise_team(replace(team, network=None)).encode(), path)


def test_strategy_assigns_policy_only_with_network(tmp_path):
    source = (
        "from fieldside.sim.api import play_role\n"
        "def play(state):\n"
        "    return [play_role('goalkeeper'), play_role('policy'), None]\n"
    )
    (path := tmp_path / "strategy.py").write_text(f"FIELDSIDE_TEAM = 'neural'\n{source}")
    assert get_played_roles(resolve_contender(path, VSSS)) == [GOALKEEPER, POLICY_ROLE, POLICY_ROLE]
    path.write_text(source)
    with pytest.raises(FieldsideError, match="requires a team with a network"):
        start_match(resolve_contender(path, VSSS))


def test_coach_learns_formations_with_policy():
    team = api.train(api.load_team("neural"), 2, ["idle"], seconds=2, jobs=1)
    team = parse_team(serialise_team(team).encode(), Path("team.json"))
    assert team.network == NETWORKS["vsss-3v3"]
    assert {"policy", "attacker", "goalkeeper"} <= {name for row in team.formations for name in row}


@pytest.mark.parametrize("name", ["neural", "rule"])
def test_evolution_has_policy_leaf_only_with_network(name):
    team = EvolutionRun(api.load_team(name), 1, ["idle"], None, None, 12, 0).team
    trees = [tree for individual in team.evolution_state.population for tree in individual.trees]
    assert any(PLAY_POLICY in tree for tree in trees) == bool(team.network) == (name == "neural")


def test_evolved_leaf_plays_network():
    programs = ProgramSpec(mode="team", trees=((PLAY_POLICY,),) * 3)
    team = replace(apply_rule_roles(create_test_team(VSSS)), programs=programs)
    assert get_played_roles(team) == [POLICY_ROLE] * 3
    with pytest.raises(FieldsideError, match="network is null"):
        parse_team(serialise_team(replace(team, network=None)).encode(), Path("team.json"))


def test_field_map_shows_network_speed():
    team = create_test_team(VSSS, create_constant_network(0.5, 0))
    match = start_match(team)
    snapshot = capture_world_snapshot(match.state, match.factory.side_configs)
    field_map = compute_field_map(team, VSSS, snapshot, 0, 1)
    assert field_map["roles"][1] == "policy"
    assert {speed for _, _, speed, _ in field_map["cells"]} == {50}
