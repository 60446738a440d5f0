"""Run-time checks and load-time bounds on a user's roles."""

import itertools
import random
import subprocess

import pytest

from fieldside.host.control.controller_group import ControllerGroup
from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.custom_roles.faults import describe_role_fault
from fieldside.host.custom_roles.instrument import instrument_roles
from fieldside.host.custom_roles.role_file import OwnRoles
from fieldside.host.errors import FieldsideError
from fieldside.host.firmware.bundle import compile_mpy, write_bundle
from fieldside.host.formations import fit_formations
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.side_config import SideConfig
from fieldside.host.teams.team import apply_custom_roles
from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.host.transpiler.transpiler import RUN_TIME_INTEGER, transpile_module
from fieldside.host.visualisation.potential_field_map import compute_field_map
from fieldside.robot.controller import Controller
from fieldside.robot.playbook import skip_custom_roles
from fieldside.robot.player import Player
from fieldside.robot.safety import ROLE_FAULT
from fieldside.robot.world import ROLE_COUNT, World
from fieldside.sim import api
from fieldside.sim.envs import WheelsEnv
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions
from fieldside.sim.scenario import Place, Scene, play_scenario, robot_near
from support.boards.qemu_arm import ARM, needs_arm
from support.controller_harness import TEAM_NUMBER, VSSS, ControllerHarness, FakeHost, create_world

HEADER = """from fieldside.robot.toolkit import add_force, add_gaussians, attraction, gaussian
from fieldside.robot.toolkit import go_to, length, play_as
def mine(player, world, chassis, playbook):
"""
MAX = 2**30 - 1
VALUES = (-MAX, -40000, -3, -1, 0, 1, 2, 11, 31, 70, 40000, MAX)
# A statement, then values of (a, b) that fail, then the cause.
CASES = [
    ("r = a // b + a % 7", (1, 0), "division by zero"),
    ("r = a % b", (1, 0), "division by zero"),
    ("r = a + b - ~a", (MAX, 1), "beyond 2^30"),
    ("r = a * b", (40000, 40000), "beyond 2^30"),
    ("r = a << b", (MAX, 1), "beyond 2^30"),
    ("r = a >> b", (1, -1), "shift count is outside 0 to 30"),
    ("r = a & b ^ 2", (-MAX, -40000), "beyond 2^30"),
    ("r = world.x_mm[a] + len(world.role)", (11, 0), "index is out of range"),
    ("r = 0 < b < 100 // b < 5 // a", (0, 2), "division by zero"),
    ("r = gaussian(a, b)", (1, 0), "gaussian's width_mm"),
    ("r = length(a, b)", (40000, 0), "length's x"),
    ("r = attraction(30000, 0, a, b)", (40000, 40000), "beyond 2^30"),
    ("add_gaussians(player.field, 0, 0, world, a, 9, b)", (-1, 1), "add_gaussians's slots"),
    ("for _ in range(64): add_force(player.field, a, b)", (0, 40000), "the force is over"),
    ("play_as(a, player, world, chassis, playbook)", (11, 0), "play_as's role"),
    ("player.ball_speed_mm_s = a", (-1, 0), "player.ball_speed_mm_s is outside"),
    ("player.x_mm = a; r = go_to(player, b, b, 0, chassis, playbook)", (MAX, 0), "player.x_mm"),
    ("for i in range(a, 11, b): r ^= i", (0, 0), "the step is 0"),
    ("for i in range(a): r += i", (70, 0), "at most 64"),
    ("r = late", (0, 0), "read before it is assigned"),
    ("r = _get_sign(a) // _get_sign(b)", (1, -1), "division by zero"),
]
PROLOGUE = """    a = player.own_state; b = player.own_timer_ms; r = 0
    if a: late = 5
"""
FIRST_CASE_LINE = 6
CASE_ROLES = (
    HEADER
    + PROLOGUE
    + "".join(f"    if world.seen == {i}:\n        {case[0]}\n" for i, case in enumerate(CASES))
    + "    player.own_state = r\ndef _get_sign(value):\n    if value > 0: return 1\n"
)
LATE_FAULT = """    player.own_state += 1
    go_to(player, 300, 300, 0, chassis, playbook)
    player.nose_first = gaussian(1, abs(player.own_state - 20))
    if world.seen & 0x3E0: player.own_state = 0
"""


def build_team(source):
    own_roles = OwnRoles(file_name="mine.py", source=source)
    return apply_custom_roles(resolve_team("rule", VSSS), own_roles)


def run_case(player, world, chassis, playbook, index, a, b, returns_fault):
    world.seen = index
    player.own_state = a
    player.own_timer_ms = b
    player.fault_code = player.x_mm = player.ball_speed_mm_s = 0
    player.field[0] = player.field[1] = player.field[2] = 0
    playbook.dispatch_custom_role(ROLE_COUNT, player, world, chassis, playbook)
    return player.fault_code if returns_fault else player.own_state


@pytest.fixture(scope="module")
def case_objects():
    playbook = create_playbook(resolve_team("champion", VSSS), VSSS)
    assert playbook.dispatch_custom_role is skip_custom_roles
    playbook.dispatch_custom_role = instrument_roles(
        build_team(CASE_ROLES).own_roles.file
    ).dispatcher
    return lambda: (Player(), World(), create_chassis(VSSS.robot, 0, 0), playbook)


@pytest.mark.parametrize("index", range(len(CASES)), ids=[case[0] for case in CASES])
def test_fault_names_role_line_and_cause(case_objects, index):
    _, values, cause = CASES[index]
    fault_code = run_case(*case_objects(), index, *values, True)
    assert 0 < fault_code < 2**16
    description = describe_role_fault(build_team(CASE_ROLES), fault_code)
    assert description.startswith(f"mine.py, line {FIRST_CASE_LINE + 2 * index + 1}: role mine: ")
    assert cause in description


def test_checks_do_not_change_valid_results(case_objects):
    unchecked, valid_count = case_objects(), 0
    play_unchecked = build_team(CASE_ROLES).own_roles.file.load_unchecked_dispatcher()
    for index, a, b in itertools.product(range(len(CASES) - 1), VALUES, VALUES):
        checked = case_objects()
        if not run_case(*checked, index, a, b, True):
            player, world = Player(), unchecked[1]
            player.own_state, player.own_timer_ms, world.seen = a, b, index
            play_unchecked(ROLE_COUNT, player, *unchecked[1:])
            assert checked[0].own_state == player.own_state, (CASES[index][0], a, b)
            valid_count += 1
    assert valid_count > 1000


@pytest.mark.parametrize("target", ["desktop", pytest.param("arm", marks=needs_arm)])
def test_transpiled_checks_match_cpython_with_heap_locked(case_objects, target, tmp_path):
    interpreter = ARM if target == "arm" else get_desktop_interpreter()
    objects = case_objects()
    module = transpile_module(
        run_case, (*objects, *[RUN_TIME_INTEGER] * 4), objects[2:], {}, interpreter.target.style
    )
    code = compile_mpy("core", module.source, interpreter.target)
    write_bundle({"core.mpy": code, "core.bin": module.memory}, tmp_path)
    script = f"""import core, micropython
result = 0
for index in range({len(CASES)}):
 for a in {VALUES}:
  for b in {VALUES}:
   for returns_fault in (0, 1):
    micropython.heap_lock()
    result = core.run_case(index, a, b, returns_fault)
    micropython.heap_unlock()
    print(result)"""
    output = subprocess.check_output([*interpreter.command, "-c", script], cwd=tmp_path)
    inputs = itertools.product(range(len(CASES)), VALUES, VALUES, (0, 1))
    assert list(map(int, output.split())) == [run_case(*objects, *values) for values in inputs]


@pytest.fixture(scope="module")
def faulty_team():
    """Its role passes the random trial, and fails on its 20th tick with no opponent visible."""
    return build_team(HEADER + LATE_FAULT)


def test_fault_stops_motors_in_same_tick(faulty_team):
    harness, host = ControllerHarness(team=faulty_team), FakeHost()
    harness.receive_chunk(host.build_session_frame())
    duties = [
        harness.step(host.build_world_frame(create_world(role=ROLE_COUNT))) for _ in range(22)
    ]
    assert [any(duty) for duty in duties[17:]] == [True, True, False, False, False]
    assert harness.controller.stopped_by == ROLE_FAULT


def run_pilot(team):
    pilot = api.Pilot(team)
    for tick in range(40):
        pilot.step(api.State(tick / 40, api.Body(0, 0), [api.Body(-0.3, 0)]))


def run_environment(team):
    env = WheelsEnv(team=team, opponents=0)
    env.reset(seed=0)
    for _ in range(400):
        env.step([0, 0])


def run_scenario(team):
    scene = Scene(Place(0, 0), (Place(-0.3, 0),))
    play_scenario(scene, team=team, within_s=2, on_micropython=True)


def run_python_match(team):
    Match(
        MatchFactory(VSSS, SideOptions("idle", 0), SideOptions(team, 1), 2, "python"), 0
    ).run_ticks()


@pytest.mark.parametrize("run", [run_pilot, run_environment, run_scenario, run_python_match])
def test_desktop_raises_with_role_and_line(faulty_team, run):
    with pytest.raises(FieldsideError, match=r"^mine.py, line 6: role mine: gaussian's width_mm 0"):
        run(faulty_team)


def test_every_fault_code_has_description(faulty_team):
    codes = [-1, 0, 2**16 - 1, 2**40, *random.Random(0).sample(range(2**16), 500)]
    for team in (faulty_team, resolve_team("rule", VSSS), build_team(HEADER + "    spin = x")):
        for code in codes:
            description = describe_role_fault(team, code)
            assert description.startswith((f"role fault {code},", "mine.py, line"))


@pytest.mark.parametrize(("legacy_roles", "expected_ms"), [(False, 1), (True, 0)])
def test_step_ms_is_zero_only_in_legacy_roles(legacy_roles, expected_ms):
    team = build_team(HEADER + "    player.own_state = player.step_ms + 100")
    side_config, host = SideConfig("", team, 0, TEAM_NUMBER, (VSSS.robot,)), FakeHost()
    controllers = ControllerGroup(side_config, VSSS, legacy_roles=legacy_roles)
    controllers.run_tick(
        host.build_session_frame() + host.build_world_frame(create_world(role=ROLE_COUNT)), 0
    )
    assert controllers.controllers[0].player.own_state == 100 + expected_ms


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (
            HEADER
            + "".join(f"{' ' * n}for i{n} in range(50):\n" for n in range(1, 6))
            + " " * 6
            + "pass",
            "line 3: role mine can take",
        ),
        (
            HEADER
            + "    _f0()\n"
            + "".join(f"def _f{n}(): _f{n + 1}(); _f{n + 1}()\n" for n in range(40))
            + "def _f40(): pass",
            "line 3: role mine can take",
        ),
        (HEADER + "    pass\nA = 9\n" + "A = A * A\n" * 60, r"line 9: the result is beyond 2\^30"),
        (HEADER + "    player.fault_code = 0", "line 4: a role cannot assign"),
        (HEADER + "    add_force(world.role, 0, 9)", "line 4: add_force's field must be"),
    ],
    ids=["loops", "calls", "constants", "fault_code", "array"],
)
def test_rejected_team_opens_but_does_not_play(source, error, tmp_path):
    team = parse_team(serialise_team(build_team(source)).encode(), tmp_path)
    assert compute_field_map(team, VSSS, {"blue_attacks_plus_x": True}, 0, 0)["cells"] == []
    with pytest.raises(FieldsideError, match=f"^mine.py, {error}"):
        create_playbook(team, VSSS)


def test_short_nested_loops_fit_step_limit():
    loops = """    player.own_state = 0
    for i in range(len(world.role)):
        for j in range(i + 1, 5):
            for k in range(j):
                player.own_state += 1
"""
    player = Player()
    playbook = create_playbook(build_team(HEADER + loops), VSSS)
    playbook.dispatch_custom_role(ROLE_COUNT, player, World(), Controller().chassis, playbook)
    assert (player.own_state, player.fault_code) == (30, 0)


def test_transpiler_handles_unusual_line_separators():
    source = """from fieldside.robot.toolkit import go_to
# \f\x1c\u2028\x85
def _go_left(player, chassis, playbook):
    go_to(player, -300, 300, 0, chassis, playbook)
\f
def role(player, world, chassis, playbook):
    _go_left(player, chassis, playbook)
"""
    scene, has_arrived = Scene(Place(0.5, 0), (Place(-0.3, 0),)), robot_near(0, -0.3, 0.3, 0.05)
    team = build_team(source)
    last = play_scenario(
        scene, team=team, eventually=[has_arrived], within_s=2, on_micropython=True
    )
    assert has_arrived(last)


@pytest.mark.parametrize("robot_count", [1, 2, 3])
def test_new_role_runs_at_every_team_size(robot_count):
    team = build_team(HEADER + "    player.own_state = 77")
    match = Match(
        MatchFactory(VSSS, SideOptions(team, robot_count), SideOptions("idle", 0), 0.1, "python"), 0
    )
    match.run_ticks()
    assert [c.player.own_state for c in match.state.sides[0].controllers].count(77) == 1


def test_reachable_formations_are_unchanged():
    source = 'FORMATIONS = ["goalkeeper attacker mine", "mine attacker"]\n' + HEADER + "    pass"
    formations = build_team(source).formations
    assert fit_formations(formations, 2) == fit_formations(formations, 3) == formations
