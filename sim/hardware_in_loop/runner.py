"""Home robots whose flashed firmware runs on a real MicroPython, in lockstep with a match."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

from ...host.config.boards import BOARDS, build_wiring
from ...host.control.factories import create_playbook
from ...host.errors import FieldsideError
from ...host.firmware.bundle import FirmwareConfig, build_bundle
from ...host.firmware.checksums import compute_checksums
from ...host.specs import RadioSpec, Setup
from ...host.teams.team import Team
from ...robot.controller import TICK_MS
from ...robot.firmware import run_step
from ...robot.signals import KICK, LEFT_DUTY, RIGHT_DUTY
from ...robot.world import MAX_ROBOTS
from ..match.loop import MatchState
from ..sensors.link_model import read_arriving_bytes
from .micropython_runtime import Interpreter
from .on_board.machine import HIGH
from .repl_client import ON_BOARD_DIRECTORY, Repl, open_board_repl, open_process_repl


class Outputs(NamedTuple):
    left_permille: int
    right_permille: int
    kick: int
    reply: bytes


def decode_motor_duty(drive: str, levels: Sequence[int]) -> int:
    """Return the signed duty, in thousandths, that driver type `drive` outputs for pin `levels`."""
    first, second, *power = (level / HIGH for level in levels)
    if drive == "dir-pwm":
        return round(1000 * (1 - 2 * first) * second)
    return round(1000 * (first - second) * (power[0] if power else 1))


class FlashedRobot:
    """Firmware behind a REPL. `expected` is its required id, team number and checksums."""

    def __init__(self, repl: Repl, expected: Sequence[int | None]) -> None:
        self._repl = repl
        self._expected = list(expected)
        self._wiring: dict[str, Any] = {}
        machine = (ON_BOARD_DIRECTORY / "machine.py").read_text(encoding="utf-8")
        repl.send(
            (ON_BOARD_DIRECTORY / "lockstep.py").read_text(encoding="utf-8")
            + f"machine_source = {machine!r}"
        )
        repl.read_result()

    def boot(self) -> None:
        """Restart the firmware, and check its id, team number and checksums."""
        self._repl.send("harness = None\nharness = Lockstep(machine_source)")
        try:
            built_for, self._wiring = self._repl.read_result()
        except FieldsideError as error:
            raise FieldsideError(f"{error}; flash it first") from None
        if built_for[: len(self._expected)] != self._expected:
            raise FieldsideError(
                f"{self._repl.name} has other firmware, or another id or team; "
                f"flash it with --id {self._expected[0]} and this --team"
            )

    def start_step(self, now_ms: int, received: bytes) -> None:
        """Send `received` to the firmware, without waiting for its outputs."""
        self._repl.send(f"harness.run_step({now_ms},'{received.hex()}')")

    def finish_step(self) -> Outputs:
        """Wait for the firmware's outputs and return them."""
        levels, sent = self._repl.read_result()
        wiring = self._wiring
        levels_by_pin = dict(zip(wiring["output_pins"], levels, strict=True))
        left, right = (
            decode_motor_duty(
                wiring["drive"], [levels_by_pin[pin] for pin in wiring[f"{side}_pins"]]
            )
            * (-1 if wiring[f"{side}_flipped"] else 1)
            * (levels_by_pin.get(wiring["enable_pin"], HIGH) // HIGH)
            for side in ("left", "right")
        )
        kick = levels_by_pin.get(wiring["kicker_pin"], 0) // HIGH
        return Outputs(left, right, kick, bytes.fromhex(sent))


class InProcessRobot:
    """The firmware in this process, with no board."""

    def __init__(self, robot: FirmwareConfig) -> None:
        self._robot = robot
        self.boot()

    def boot(self) -> None:
        """Reset the firmware."""
        self._firmware, self._reply = self._robot.create_firmware(), b""

    def start_step(self, now_ms: int, received: bytes) -> None:
        """Run the firmware once with the bytes in `received`."""
        firmware = self._firmware
        firmware.inbox[: len(received)] = received
        must_reply = run_step(firmware, self._robot.playbook, len(received), now_ms)
        self._reply = bytes(firmware.outbox) if must_reply else b""

    def finish_step(self) -> Outputs:
        """Return the outputs of the last step."""
        signals = self._firmware.signals
        return Outputs(signals[LEFT_DUTY], signals[RIGHT_DUTY], signals[KICK], self._reply)


class HardwareLoop:
    """Robots whose firmware replaces the simulator's own controllers."""

    def __init__(
        self, robots: Mapping[int, FlashedRobot | InProcessRobot], colour: int = 0
    ) -> None:
        self._robots = robots
        self._first_slot = colour * MAX_ROBOTS
        self.ids = list(robots)

    def boot(self) -> None:
        """Restart every robot's firmware."""
        for robot in self._robots.values():
            robot.boot()

    def step_robots(self, state: MatchState, packets: Mapping[int, bytes]) -> bytes:
        """Give each robot its packet, set its duty in `state`, and return all replies."""
        for robot_id, robot in self._robots.items():
            robot.start_step(int(state.ticks) * TICK_MS, packets.get(robot_id, b""))
        replies = b""
        for robot_id, robot in self._robots.items():
            drivetrain = state.bodies.drivetrains[self._first_slot + robot_id]
            left, right, drivetrain.kick, reply = robot.finish_step()
            drivetrain.left_duty_permille, drivetrain.right_duty_permille = left, right
            replies += reply
        return replies

    def replace_motor_commands(self, state: MatchState) -> None:
        """Step the robots on home's simulated radio, as `run_match`'s `on_control`."""
        home = state.sides[0]
        data = read_arriving_bytes(home.link, state.ticks)
        self.step_robots(
            state,
            {robot_id: data for robot_id in self._robots if home.received_bits >> robot_id & 1},
        )


def _open_robot(
    stack: ExitStack, config: FirmwareConfig, runtime: Interpreter | str | None
) -> FlashedRobot | InProcessRobot:
    """Open `runtime`: a real board's port, an interpreter to start, or None for this process."""
    if runtime is None:
        return InProcessRobot(config)
    if isinstance(runtime, str):
        repl_context = open_board_repl(runtime)
    else:
        bundle = build_bundle(config, runtime.target)
        repl_context = open_process_repl(bundle, runtime.command, f"robot {config.robot_id}")
    # The host assigns the roles, so the flashed table may differ.
    expected = (config.robot_id, config.radio.team_number, *compute_checksums(config.playbook)[:2])
    return FlashedRobot(stack.enter_context(repl_context), expected)


@contextmanager
def _open_robots(
    team: Team,
    setup: Setup,
    team_number: int,
    runtimes: Mapping[int, Interpreter | str | None],
    colour: int = 0,
) -> Iterator[HardwareLoop]:
    playbook, radio = create_playbook(team, setup), RadioSpec(team_number=team_number)
    wiring, robots = build_wiring(BOARDS["pico"], {"kicker_pin": 15}), {}
    with ExitStack() as stack:
        for robot_id, runtime in runtimes.items():
            spec = setup.get_robot(robot_id).replace_fields(full_speed=True)
            config = FirmwareConfig(robot_id, spec, playbook, wiring, radio)
            robots[robot_id] = _open_robot(stack, config, runtime)
        yield HardwareLoop(robots, colour)


def open_hardware_loop(
    team: Team,
    setup: Setup,
    team_number: int,
    interpreter: Interpreter | None,
    ports: Mapping[int, str],
    robot_count: int | None = None,
) -> AbstractContextManager[HardwareLoop]:
    """Open real boards for the robots in `ports`, and `interpreter`, if any, for the rest."""
    robot_ids = range(robot_count or setup.pitch.robots_per_side)
    runtimes = {index: runtime for index in robot_ids if (runtime := ports.get(index, interpreter))}
    return _open_robots(team, setup, team_number, runtimes)


@contextmanager
def open_radio_robots(
    team: Team, setup: Setup, team_number: int, interpreter: Interpreter | None, colour: int
) -> Iterator[HardwareLoop]:
    """Open a whole side that receives its frames from a host outside the simulator."""
    setup = setup.strip_calibration() if colour else setup
    runtimes = dict.fromkeys(range(setup.pitch.robots_per_side), interpreter)
    with _open_robots(team, setup, team_number, runtimes, colour) as hardware:
        hardware.boot()
        yield hardware
