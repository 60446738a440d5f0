import json

import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.errors import FieldsideError
from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.sim import api
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.hardware_in_loop.runner import open_hardware_loop
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import TEAM_NUMBERS, MatchFactory, SideOptions
from fieldside.sim.scenario import Place, Scene, capture_scene_snapshot, play_scenario, robot_near

VSSS = PITCHES["vsss-3v3"]
ROLES = """
from fieldside.robot.toolkit import ATTACKER, go_to, play_as

POST_MM = 100 * 3


def _is_ours(player):
    return player.ball_x_mm < -POST_MM


def winger(player, world, chassis, playbook):
    player.own_timer_ms = min(player.own_timer_ms + player.step_ms, 5000)
    if _is_ours(player) and player.own_timer_ms > 500:
        play_as(ATTACKER, player, world, chassis, playbook)
    else:
        go_to(player, POST_MM, POST_MM, 0, chassis, playbook)


def goalkeeper(player, world, chassis, playbook):
    player.spin = 7
"""


@pytest.fixture
def load_roles(tmp_path):
    def load_roles(source, encoding="utf-8", newline="\n"):
        (tmp_path / "mine.py").write_text(source, encoding, newline=newline)
        return api.load_team(tmp_path / "mine.py")

    return load_roles


def test_role_file_adds_and_replaces_roles(load_roles):
    team = load_roles(ROLES)
    assert team.role_names[4:] == ("winger",)
    assert team.formations[0][:3] == ("goalkeeper", "attacker", "winger")
    scene = Scene(Place(0.1, -0.4), (Place(-0.6, 0), Place(-0.2, 0.2)))
    final_snapshot = play_scenario(
        scene,
        team=team,
        roles=["goalkeeper", "winger"],
        always=[robot_near(0, -0.6, 0, 0.03)],
        eventually=[robot_near(1, 0.3, 0.3, 0.04)],
        within_s=3,
    )
    assert abs(final_snapshot.home[0].heading_rad) > 3


def test_custom_roles_match_across_runtimes(load_roles):
    team, final_states = load_roles(ROLES), []
    for engine in ("compiled", "python", "flashed"):
        factory = MatchFactory(VSSS, team, "chasers", 4, engine.replace("flashed", "compiled"))
        match = Match(factory, 3)
        if engine == "flashed":
            with open_hardware_loop(
                team, VSSS, TEAM_NUMBERS[0], get_desktop_interpreter(), {}
            ) as robots:
                robots.boot()
                match.run_ticks(on_control=robots.replace_motor_commands)
        match.run_ticks()
        final_states.append(capture_scene_snapshot(match))
    assert final_states[0] == final_states[1] == final_states[2]


def test_custom_roles_survive_training_and_serialisation(load_roles, tmp_path):
    trained = api.train(load_roles(ROLES), 8, ["chasers"], seconds=20)
    (tmp_path / "mine.py").unlink()
    loaded = parse_team(serialise_team(trained).encode(), tmp_path)
    assert loaded.policy.actions == 7
    assert loaded.policy.table.any()
    series = [api.play_matches(team, "rule", 2, seconds=20).goals for team in (trained, loaded)]
    assert (series[0] == series[1]).all()


def test_role_file_ignores_bom_and_line_endings(load_roles):
    assert load_roles(ROLES, "utf-8-sig", "\r\n").own_roles == load_roles(ROLES).own_roles


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("player.speed_mm_s = 0.5", "`0.5`"),
        ("player.speed_mm_s = player.x_mm / 2", "player.x_mm / 2"),
        ("print(player)", "print"),
        ("places = [1, 2]", "[1, 2]"),
        ("while player.x_mm: pass", "while"),
        ("player.spin = player.__class__", "__class__"),
        ("world.x_mm[0] = 1", "world.x_mm[0]"),
        ("abs = world.x_mm.tofile", "abs"),
        ("player.sped = 1", "player.sped"),
        ("mine(player, world, chassis, playbook)", "recursion"),
        ("player.spin = world.x_mm[chassis.robot_id - 1]", "index -1"),
        ("player.spin = 5 // player.x_mm", "by zero"),
        ("player.own_state += player.x_mm * player.x_mm * 4000", "2^30"),
        ("for _ in range(player.x_mm): pass", "at most 64"),
        ("if:", "invalid syntax"),
    ],
)
def test_subset_violation_error_names_line(load_roles, line, cause):
    with pytest.raises(FieldsideError, match=r"^mine.py, line 3: ") as error:
        api.Pilot(load_roles(f"\ndef mine(player, world, chassis, playbook):\n    {line}\n"))
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("print('x')", "remove it"),
        ("player.spin = player.x_mm / 2", "write `player.x_mm // 2`"),
        ("import math", "write `from fieldside.robot.toolkit import bearing, cos"),
        ("player.spin = length(1, 2)", "add `from fieldside.robot.toolkit import length`"),
        ("player.spin = DEFENDER", "add `from fieldside.robot.toolkit import DEFENDER`"),
        ("goto(player, 0, 0, 0, chassis, playbook)", "did you mean go_to?"),
        (
            "go_to(player, 0, 0, chassis, playbook)",
            "takes (player, x, y, facing, chassis, ",
        ),
        ("go_to(player, 0, 0, 0, playbook, chassis)", "takes (player, x, y, facing, chassis, "),
        ("player.spin = _get_gap(player)", "_get_gap takes (robot, pitch)"),
        ("player.sped_mm_s = 1", "did you mean player.speed_mm_s?"),
        ("player.spin = player.ball_x", "did you mean player.ball_x_mm?"),
        ("player.spin = playbook.half_goal_mm", "did you mean playbook.pitch.half_goal_mm?"),
        ("player.spin = _get_gap(player, playbook.pitch)", "did you mean pitch.half_length_mm?"),
    ],
)
def test_first_mistake_error_says_what_to_write(load_roles, line, hint):
    source = (
        "from fieldside.robot.toolkit import go_to\n"
        "def _get_gap(robot, pitch): return pitch.half_lenght_mm - robot.x_mm\n"
        f"def mine(player, world, chassis, playbook):\n    {line}\n"
    )
    with pytest.raises(FieldsideError, match=r"^mine.py, line [24]: ") as error:
        api.Pilot(load_roles(source))
    assert hint in str(error.value)


@pytest.mark.parametrize(
    "code",
    [
        "import os",
        "open('ran', 'w')",
        "X = open('ran', 'w')",
        "from pathlib import Path",
        "@open('ran', 'w').write\ndef _f(): pass",
        "def _f(x=open('ran', 'w')): pass",
        "def _f(x: open('ran', 'w')) -> open('ran', 'w'): pass\nnonsense",
        "def _f[T: open('ran', 'w')](x): pass",
        "FORMATIONS = [open('ran', 'w')]",
    ],
)
def test_team_file_cannot_execute_code(load_roles, tmp_path, monkeypatch, code):
    monkeypatch.chdir(tmp_path)
    document = json.loads(serialise_team(load_roles(ROLES)))
    document["own_roles"]["source"] += code
    with pytest.raises(FieldsideError, match=r"not a usable team file: mine.py, line"):
        parse_team(json.dumps(document).encode(), tmp_path)
    assert not (tmp_path / "ran").exists()


def test_fault_missed_by_dry_run_raises_in_match(load_roles):
    source = """
def mine(player, world, chassis, playbook):
    player.own_state += 1
    player.spin = 1 // (player.own_state - 400)
"""
    factory = MatchFactory(
        VSSS, SideOptions(load_roles(source), 1, roles=["mine"]), SideOptions("idle", 0), 30
    )
    with pytest.raises(FieldsideError, match=r"^mine.py, line 4: role mine: division by zero"):
        Match(factory, 0).run_ticks()
