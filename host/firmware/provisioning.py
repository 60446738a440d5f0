"""Derives a physical robot's parameters from its board, the owner's settings and a team."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from ...robot.control.differential_drive import compute_duty
from ..config.boards import BOARDS, find_board, swap_motors
from ..config.settings import Settings
from ..config.settings_writer import save_settings
from ..control.factories import create_chassis, create_playbook
from ..errors import FieldsideError, format_validation_error
from ..specs import RobotSpec, Setup, Spec
from ..teams.loader import get_team_number
from ..teams.team import Team
from .bundle import FirmwareConfig, compute_speed_cap_mm_s

# The keys of a team file that convert a speed to a duty. It never carries trims or full_speed.
_DUTY_KEYS = ("top_speed_m_s", "dead_band")
_NO_ROBOT_ID = -1  # selects no [robots.N] table


class FlashRecord(Spec):
    """`[flashed.N]`: the options that robot N was last flashed with."""

    board: str = "pico"  # generic: it supplies no drivetrain values
    full_speed: bool = False
    motors_swapped: bool = False  # the wiring test's observations are relative to this


class ProvisionedDrivetrain(NamedTuple):
    """The drivetrain that a robot's firmware uses."""

    spec: RobotSpec
    max_capped_speed_mm_s: int | None
    warning: str  # for the user; empty if the team file's drivetrain equals the owner's


def read_flash_records(settings: Settings) -> dict[int, FlashRecord]:
    """Return the `[flashed]` tables by robot id."""
    try:
        tables = settings.sections.get("flashed", {})
        records = TypeAdapter(dict[int, FlashRecord]).validate_python(tables)
        for record in records.values():
            find_board(record.board)
    except (ValidationError, FieldsideError) as error:
        raise FieldsideError(
            f"{settings.path}: [flashed] {format_validation_error(error)}"
        ) from None
    return records


def save_flash_record(settings: Settings, robot_id: int, record: FlashRecord) -> None:
    """Save `record` in the settings file, so that the host can rebuild the robot's parameters."""
    save_settings(settings.path, {"flashed": {str(robot_id): record.model_dump()}})


def apply_speed_caps(settings: Settings, robot_ids: Iterable[int]) -> Settings:
    """Return a copy in which no key and no flash record gives `robot_ids` their full speed."""
    robots, records = dict(settings.sections.get("robots", {})), read_flash_records(settings)
    for robot_id in robot_ids:
        robots[str(robot_id)] = robots.get(str(robot_id), {}) | {"full_speed": False}
        if robot_id in records:
            records[robot_id] = records[robot_id].replace_fields(full_speed=False)
    flashed = {str(robot_id): record.model_dump() for robot_id, record in records.items()}
    capped = Settings(settings.path, settings.sections | {"robots": robots, "flashed": flashed})
    # A missing team number would imply `serve`'s robots, which have no cap.
    return capped.apply_defaults("radio", {"team_number": get_team_number(settings)})


def apply_board(settings: Settings, setup: Setup, board_name: str) -> Setup:
    """Return `setup` with the board's drivetrain values, which `[robot]` overrides."""
    # Not validated: real robots may be larger than the simulator accepts on this pitch.
    robot = settings.get_robot_on_board(BOARDS[board_name], setup, _NO_ROBOT_ID)
    return setup.model_copy(update={"robot": robot})


def get_team_board(records: Iterable[FlashRecord]) -> str:
    """Return the most common board in `records`, or a generic board if there are none."""
    return statistics.mode(record.board for record in list(records) or [FlashRecord()])


def compute_cap_duty_permille(spec: RobotSpec) -> int:
    """Return the higher of the two motors' duties at the speed cap."""
    chassis = create_chassis(spec, 0, 0)
    return max(
        abs(compute_duty(compute_speed_cap_mm_s(spec), chassis.top_speed_mm_s, motor))
        for motor in (chassis.left, chassis.right)
    )


def _format_drivetrain(spec: RobotSpec) -> str:
    return ", ".join(f"{key} = {getattr(spec, key):g}" for key in _DUTY_KEYS)


def _check_polarity(settings: Settings, board_name: str, spec: RobotSpec) -> None:
    """An XRP's motor plugs are keyed, so two reversals only make it drive backwards."""
    is_rewired = settings.sections.get("board", {}).keys() & {"left_flipped", "right_flipped"}
    is_backwards = spec.left_reversed and spec.right_reversed and not spec.motors_swapped
    if board_name == "xrp" and is_backwards and not is_rewired:
        raise FieldsideError(
            f"{settings.path}: left_reversed and right_reversed together drive an xrp backwards; "
            "remove both (for rewired motors, set left_flipped and right_flipped under [board])"
        )


def provision_drivetrain(
    settings: Settings, setup: Setup, robot_id: int, record: FlashRecord, pitch_flag: str | None
) -> ProvisionedDrivetrain:
    """Return a robot's drivetrain. If capped, it is the team's or owner's with the lower duty."""
    board = BOARDS[record.board]
    spec = settings.get_robot_on_board(board, setup, robot_id)
    spec = spec.replace_fields(full_speed=spec.full_speed or record.full_speed)
    owner_values = settings.get_owner_robot_values(board, pitch_flag, robot_id)
    owner_spec = spec.replace_fields(**{key: owner_values[key] for key in _DUTY_KEYS})
    warning = ""
    if owner_spec != spec:
        warning = (
            f"The team's robot has {_format_drivetrain(spec)}, but robot {robot_id} has "
            f"{_format_drivetrain(owner_spec)} (from {settings.path} or by default). "
        )
        if spec.full_speed:
            warning += "It is not capped, and uses the team's values. "
        else:
            spec = min(spec, owner_spec, key=compute_cap_duty_permille)
            duty_percent = compute_cap_duty_permille(spec) / 10
            warning += f"The speed cap is the lower duty, {duty_percent:.0f}%. "
        warning += "Set the true values under [robot], or measure them with `doctor --drive`."
    # Encoder feedback raises the duty until the target speed is reached, so limit that too.
    has_encoders = (board.wiring | settings.sections.get("board", {})).get("encoder_pulses_per_m")
    max_speed_mm_s = compute_speed_cap_mm_s(owner_spec) if has_encoders else None
    return ProvisionedDrivetrain(spec, max_speed_mm_s, warning)


def provision_robot(
    settings: Settings,
    team: Team,
    setup: Setup,
    robot_id: int,
    record: FlashRecord,
    *,
    pitch_flag: str | None,
    team_number: int | None,
) -> tuple[FirmwareConfig, str]:
    """Return a robot's firmware parameters, with gains scaled for its board, and any warning."""
    wiring = settings.get_wiring(BOARDS[record.board])
    spec, max_speed_mm_s, warning = provision_drivetrain(
        settings, setup, robot_id, record, pitch_flag
    )
    _check_polarity(settings, record.board, spec)
    if spec.motors_swapped:
        wiring = swap_motors(BOARDS[record.board], wiring)
    playbook = create_playbook(team, apply_board(settings, setup, record.board))
    radio = settings.get_radio().replace_fields(team_number=team_number)
    config = FirmwareConfig(robot_id, spec, playbook, wiring, radio, record.board, max_speed_mm_s)
    return config, warning
