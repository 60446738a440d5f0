import pytest

from fieldside.host.teams.loader import resolve_team
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.hardware_in_loop.runner import open_hardware_loop
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import TEAM_NUMBERS, MatchFactory, SideOptions
from support.boards.qemu_arm import ARM, needs_arm
from support.cli import run_fieldside
from support.controller_harness import THESIS, VSSS


def record_commands_and_score(factory, on_control):
    match, commands = Match(factory, 3), []

    def record_commands(state):
        on_control(state)
        drivetrains = state.bodies.drivetrains[:5]
        commands.append(
            [(t.left_duty_permille, t.right_duty_permille, t.kick) for t in drivetrains]
        )

    while not match.is_over:
        match.run_ticks(1, record_commands)
    return commands, match.goals


@pytest.mark.parametrize(
    ("setup", "on_arm"),
    [(VSSS, False), (THESIS, False), pytest.param(VSSS, True, marks=needs_arm)],
    ids=["vsss", "thesis", "armv6m"],
)
def test_flashed_firmware_matches_compiled_controller(setup, on_arm):
    team = resolve_team("champion", setup)
    factory = MatchFactory(setup, SideOptions(team, robots_choose_roles=True), "keeperless", 20)
    expected = record_commands_and_score(factory, lambda _: None)
    interpreter = ARM if on_arm else get_desktop_interpreter()
    with open_hardware_loop(team, setup, TEAM_NUMBERS[0], interpreter, {}) as hardware:
        hardware.boot()
        assert record_commands_and_score(factory, hardware.replace_motor_commands) == expected
    assert sum(expected[1]) or setup is THESIS


def test_firmware_option_does_not_change_output(tmp_path):
    line = "match rule idle --matches 2 --seconds 10 --loss 0.2 --firmware"
    compiled, flashed = (
        run_fieldside(tmp_path, line, kind) for kind in ("compiled", "micropython")
    )
    assert flashed.stdout == compiled.stdout
    assert "goals 0 for" not in flashed.stdout and flashed.returncode == 0
