"""Builds the files that are copied to a board."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...robot.firmware import Firmware, run_step
from ...robot.playbook import Playbook
from ...robot.protocol.frame import compute_team_seed
from ..config.boards import BOARDS, WiringSpec
from ..control.factories import create_chassis
from ..errors import FieldsideError
from ..specs import RadioSpec, RobotSpec
from ..transpiler.transpiler import RUN_TIME_INTEGER, Style, TranspiledModule, transpile_module
from .checksums import ROBOT_DIRECTORY, compute_checksums
from .on_board_installer import DRY_RUN, MAIN_HEADER

Bundle = dict[str, bytes]

_ARCHITECTURES = (
    *("", "x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp"),
    *("xtensa", "xtensawin", "rv32imc", "rv64imc"),
)
MPY_VERSIONS = ("6.1", "6.2", "6.3")
_MAX_SPEED_CAP_MM_S = 300
_COMMON_MODULES = (
    "__init__",
    "signals",
    *(f"board/{name}" for name in ("__init__", "interfaces", "wiring")),
)
_DRIVE_MODULES = (*_COMMON_MODULES, "board/motor_drivers", "board/main_loop")
_IS_DRY_RUN = f"__name__ == {DRY_RUN!r}"
_SERVICE = """\
[Unit]
Description=Fieldside robot

[Service]
WorkingDirectory=/opt/fieldside
ExecStart=/usr/bin/python3 main.py
ExecStopPost=/usr/bin/python3 main.py --off
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
"""


class MpyTarget(NamedTuple):
    """A MicroPython build. An empty `architecture` selects bytecode."""

    architecture: str
    mpy_version: str = MPY_VERSIONS[-1]

    @classmethod
    def from_code(cls, code: int) -> MpyTarget:
        """Decode `code`, the value of `sys.implementation._mpy`."""
        version = f"{code & 0xFF}.{code >> 8 & 3}"
        if version not in MPY_VERSIONS:
            raise FieldsideError(
                f"the board's MicroPython loads .mpy version {version}; install 1.23 to 1.29"
            )
        index = code >> 10 & 0xF
        return cls(_ARCHITECTURES[index] if index < len(_ARCHITECTURES) else "", version)

    @property
    def style(self) -> Style:
        """The transpiler's output style for this target."""
        # Earlier compilers cannot jump as far as the linked code needs.
        if not self.architecture or self.mpy_version != MPY_VERSIONS[-1]:
            return "plain"
        return "viper64" if "64" in self.architecture else "viper32"


def compute_speed_cap_mm_s(spec: RobotSpec, max_mm_s: int | None = None) -> int:
    """Return the minimum of 300 mm/s, half the top speed, and `max_mm_s`."""
    return min(
        _MAX_SPEED_CAP_MM_S, round(1000 * spec.top_speed_m_s) // 2, max_mm_s or _MAX_SPEED_CAP_MM_S
    )


def get_speed_limit_mm_s(spec: RobotSpec, max_capped_speed_mm_s: int | None) -> int:
    """Return the top speed if `spec.full_speed`, and otherwise the speed cap."""
    if spec.full_speed:
        return round(1000 * spec.top_speed_m_s)
    return compute_speed_cap_mm_s(spec, max_capped_speed_mm_s)


@dataclass(frozen=True)
class FirmwareConfig:
    """The parameters of one robot's firmware."""

    robot_id: int
    spec: RobotSpec
    playbook: Playbook
    wiring: WiringSpec
    radio: RadioSpec
    board: str = "pico"
    max_capped_speed_mm_s: int | None = None  # lowers the cap that `spec` gives

    @property
    def speed_cap_mm_s(self) -> int:
        """The speed limit, which is the top speed if `spec.full_speed`."""
        return get_speed_limit_mm_s(self.spec, self.max_capped_speed_mm_s)

    def create_firmware(self) -> Firmware:
        """Return the firmware's state at boot."""
        assert self.radio.team_number is not None
        firmware = Firmware()
        firmware.controller.chassis = create_chassis(
            self.spec,
            self.robot_id,
            compute_team_seed(self.radio.team_number),
            speed_cap_mm_s=self.speed_cap_mm_s,
            encoder_pulses_per_m=self.wiring.encoder_pulses_per_m,
        )
        status = firmware.status
        status.board = list(BOARDS).index(self.board)
        checksums = compute_checksums(self.playbook)
        status.firmware_checksum, status.team_checksum, status.policy_checksum = checksums
        return firmware

    def get_wiring_fields(self) -> dict[str, object]:
        """Return the keyword arguments of the board's `Wiring`."""
        fields = dict(self.wiring, baud=self.radio.baud, output_pins=self.wiring.output_pins)
        if not fields.pop("encoder_pulses_per_m"):
            fields["encoder_pins"] = ()
        return fields


def transpile_firmware(firmware: Firmware, playbook: Playbook, style: Style) -> TranspiledModule:
    """Transpile the firmware's step function, with `playbook` and the chassis as constants."""
    exports = {name: getattr(firmware, name) for name in ("inbox", "outbox", "signals")}
    constants = (playbook, firmware.controller.chassis)
    arguments = (firmware, playbook, RUN_TIME_INTEGER, RUN_TIME_INTEGER)
    return transpile_module(run_step, arguments, constants, exports, style)


def compile_mpy(name: str, source: str, target: MpyTarget) -> bytes:
    """Compile `source` to the bytes of an .mpy file for `target`."""
    options = ["-s", f"{name}.py"]
    if target.mpy_version != MPY_VERSIONS[-1]:
        options += ["-b", target.mpy_version]
    elif target.architecture:
        options.append(f"-march={target.architecture}")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "module.py")
        path.write_text(source, encoding="utf-8")
        command = [sys.executable, "-m", "mpy_cross", *options, str(path)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise FieldsideError(
                f"mpy-cross failed to compile {name}: {result.stderr.splitlines()[-1]}"
            )
        return path.with_suffix(".mpy").read_bytes()


def _build_modules(
    names: tuple[str, ...], target: MpyTarget | None, **generated_sources: str
) -> Bundle:
    sources = {name: (ROBOT_DIRECTORY / f"{name}.py").read_text(encoding="utf-8") for name in names}
    sources |= generated_sources
    if target is None:
        return {f"robot/{name}.py": source.encode() for name, source in sources.items()}
    return {
        f"robot/{name}.mpy": compile_mpy(f"robot/{name}", source, target)
        for name, source in sources.items()
    }


def build_stub_main(pins: tuple[int, ...]) -> str:
    """Return the start of main.py, which sets `pins` low before anything can fail."""
    header = f"{MAIN_HEADER}\nfrom machine import Pin\n\n"
    return f"{header}for pin in {pins}:\n    Pin(pin, Pin.OUT, value=0)\n"


def build_bundle(config: FirmwareConfig, target: MpyTarget | None) -> Bundle:
    """Return a robot's files by path. A `target` of None is CPython on a Raspberry Pi."""
    core = transpile_firmware(
        config.create_firmware(), config.playbook, target.style if target else "plain"
    )
    built_for = config.robot_id, config.radio.team_number, *compute_checksums(config.playbook)
    wiring_source = (
        "from .board.wiring import Wiring\n"
        f"wiring = Wiring(**{config.get_wiring_fields()!r})\n"
        f"built_for = {built_for}\n"
    )
    board = "microcontroller" if target else "raspberry_pi"
    radio_modules = ("board/esp_now",) if config.wiring.radio == "espnow" else ()
    main_source = (build_stub_main(config.wiring.output_pins) if target else f"{MAIN_HEADER}\n") + (
        f"\nfrom robot import core, wired\nfrom robot.board.{board} import main\n\n"
        + (f"main(core, wired.wiring, {_IS_DRY_RUN})\n" if target else "main(core, wired.wiring)\n")
    )
    return {
        **_build_modules(
            (*_DRIVE_MODULES, f"board/{board}", *radio_modules),
            target,
            core=core.source,
            wired=wiring_source,
        ),
        **({} if target else {"robot/fieldside.service": _SERVICE.encode()}),
        "robot/core.bin": core.memory,
        "main.py": main_source.encode(),
    }


def build_dongle_bundle(channel: int, target: MpyTarget) -> Bundle:
    """Return the files of a USB bridge to ESP-NOW `channel`, by path."""
    # The host may already be sending, so Ctrl-C is disabled before any slow import.
    main_source = (
        f"{MAIN_HEADER}\nimport micropython\n\nmicropython.kbd_intr(-1)\n"
        f"from robot.board.esp_now_dongle import main\n\nmain({channel}, {_IS_DRY_RUN})\n"
    )
    names = ("__init__", "board/__init__", "board/esp_now", "board/esp_now_dongle")
    return _build_modules(names, target) | {"main.py": main_source.encode()}


def write_bundle(bundle: Bundle, directory: Path) -> None:
    """Write the files of `bundle` under `directory`."""
    for name, data in bundle.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
