"""`fieldside match`."""

import json
import sys
import time
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

import click
from tqdm import tqdm

from ....host.config.settings import load_settings
from ....host.errors import FieldsideError
from ....host.recording.mcap_io import Recorder
from ....host.specs import Setup
from ....host.teams.loader import choose_setup, replace_human
from ....host.teams.team import Team
from ....sim.evaluation.confidence import compute_confidence_interval
from ....sim.evaluation.parallel import open_workers
from ....sim.evaluation.series import play_series
from ....sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from ....sim.hardware_in_loop.runner import HardwareLoop, open_hardware_loop
from ....sim.match.loop import MatchState
from ....sim.match.match import Match, run_match
from ....sim.match.match_factory import TEAM_NUMBERS, MatchFactory, SideOptions
from ....sim.match.recording import capture_world_snapshot, record_tick
from ....sim.match.team_resolver import resolve_contender
from ...web.human_driver import create_human_drivers
from ...web.publisher import open_publisher
from ...web.views.simulation_view import COMMANDS, SimulationView
from ..options import (
    MAX_MATCHES,
    FiniteRange,
    add_view_options,
    config_option,
    firmware_option,
    hardware_option,
    jobs_option,
    pitch_option,
    record_option,
    scheduler_option,
    seconds_option,
)


def _parse_hardware_options(hardware: tuple[str, ...], robot_count: int) -> dict[int, str]:
    ports: dict[int, str] = {}
    for option in hardware:
        robot_id, _, port = option.partition("=")
        if robot_id not in map(str, range(robot_count)) or not port or int(robot_id) in ports:
            raise FieldsideError(
                f"--hardware {option}: expected ID=PORT, unique ids 0 to {robot_count - 1}"
            )
        ports[int(robot_id)] = port
    return ports


def _open_hardware(
    name: str, setup: Setup, team_number: int | None, firmware: str, hardware: tuple[str, ...]
) -> AbstractContextManager[HardwareLoop | None]:
    """Return a context for team `name`'s real boards or MicroPython robots; None if neither."""
    if firmware == "compiled" and not hardware:
        return nullcontext()
    ports = _parse_hardware_options(hardware, setup.pitch.robots_per_side)
    team = resolve_contender(name, setup)
    if not isinstance(team, Team):
        raise FieldsideError(f"{name} is a sparring opponent, which has no firmware to run")
    if team_number is None:
        raise FieldsideError("no board has been flashed from this directory; run `fieldside flash`")
    interpreter = get_desktop_interpreter() if firmware == "micropython" else None
    return open_hardware_loop(team, setup, team_number, interpreter, ports)


@click.command("match")
@click.argument("home")
@click.argument("away")
@pitch_option
@click.option(
    "--matches", type=click.IntRange(1, MAX_MATCHES), default=20, help="The number of matches."
)
@seconds_option
@click.option("--seed", type=click.IntRange(0), default=0, help="The random seed of the series.")
@jobs_option
@scheduler_option
@click.option("--latency-ms", type=click.IntRange(0, 200), help="HOME's delay, camera to wheels.")
@click.option("--loss", type=FiniteRange(0, 1), help="HOME's frame loss probability.")
@firmware_option
@hardware_option
@record_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@add_view_options
@config_option
def run_command(
    *,
    home: str,
    away: str,
    pitch: str | None,
    matches: int,
    seconds: float,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    latency_ms: int | None,
    loss: float | None,
    firmware: str,
    hardware: tuple[str, ...],
    record: Path | None,
    as_json: bool,
    view: bool,
    view_at: str | None,
    config: Path | None,
) -> None:
    """Play HOME against AWAY in the simulator, changing ends each match."""
    settings = load_settings(config)
    home_team, away_team = (replace_human(name, bool(view or view_at)) for name in (home, away))
    setup = choose_setup([home_team, away_team], settings, pitch)
    flags = {"latency_ms": latency_ms, "loss": loss}
    link = setup.link.replace_fields(
        **{key: value for key, value in flags.items() if value is not None}
    )
    team_number = settings.get_radio().team_number if hardware else TEAM_NUMBERS[0]
    home_options = SideOptions(
        home_team, link=link, team_number=team_number, keeper_id=settings.get_match().keeper_id
    )
    factory = MatchFactory(setup, home_options, away_team, seconds)

    if scheduler and (record or hardware or view or view_at or firmware != "compiled"):
        raise FieldsideError(
            "--scheduler cannot be used with --record, --view, --firmware or --hardware"
        )
    print_warning = partial(tqdm.write, file=sys.stderr)
    with ExitStack() as stack:
        workers = stack.enter_context(open_workers(jobs, scheduler))
        hardware_loop = stack.enter_context(
            _open_hardware(home_team, setup, team_number, firmware, hardware)
        )
        recorder = stack.enter_context(closing(Recorder(record, print_warning))) if record else None
        publisher = stack.enter_context(open_publisher(view, view_at))
        side_configs = factory.get_side_configs(home, away)
        drivers = create_human_drivers(side_configs, setup)
        on_tick = SimulationView(publisher, drivers).update_in_real_time if publisher else None
        if publisher:
            publisher.publish_hello(
                setup, (home, away), [side.team for side in side_configs], *COMMANDS
            )

        def handle_control(state: MatchState) -> None:
            if hardware_loop:
                hardware_loop.replace_motor_commands(state)
            if recorder:
                record_tick(recorder, side_configs, state)

        def run_with_hooks(match: Match) -> None:
            if recorder:
                recorder.write_start(setup, side_configs)
            if hardware_loop:
                hardware_loop.boot()
            run_match(match, on_tick, on_control=handle_control)
            if recorder:
                recorder.write_world(capture_world_snapshot(match.state, side_configs))

        is_stepped = hardware_loop or recorder or publisher
        match_runner = run_with_hooks if is_stepped else run_match
        progress = stack.enter_context(tqdm(total=matches, unit="match", leave=False, disable=None))
        started_s = time.process_time()
        scores = play_series(
            factory, matches, seed, 1 if is_stepped else workers, progress.update, match_runner
        )
        cpu_seconds = time.process_time() - started_s

    totals = scores.totals()
    if as_json:
        names = {"home": home, "away": away, "pitch": setup.pitch.name, "seed": seed}
        times = {"simulated_seconds": matches * seconds, "cpu_seconds": cpu_seconds}
        print(json.dumps(names | totals | times))
    else:
        print(f"{home} against {away} on {setup.pitch.name}, {matches} x {seconds:g} s")
        print("won {wins}, drew {draws}, lost {losses}".format(**totals))
        print("goals {goals_for} for, {goals_against} against".format(**totals))
        print(
            f"goal difference a match {compute_confidence_interval(scores.differences)} "
            "(95% interval)"
        )
    if recorder:
        recorder.check_complete()
