"""Records which robots with a club's own firmware stop after silence, and caps all the others."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ...robot.world import MAX_ROBOTS
from ..config.settings import Settings
from ..config.settings_writer import save_settings
from ..errors import FieldsideError, format_validation_error
from ..firmware.provisioning import apply_speed_caps
from ..specs import Spec

TEXT_PROTOCOL = "text"


class FailsafeRecord(Spec):
    """`[failsafe.N]`: the result of the doctor's latest silence test of robot N."""

    protocol: str
    stops_after_silence: bool


def get_protocol_name(protocol: str) -> str:
    """Return "text", or the file name of a hook."""
    return TEXT_PROTOCOL if protocol.lower() == TEXT_PROTOCOL else Path(protocol).name


def save_failsafe_record(
    settings: Settings, robot_id: int, protocol: str, stops_after_silence: bool
) -> None:
    """Save the result of a silence test in the settings file."""
    name = get_protocol_name(protocol)
    record = FailsafeRecord(protocol=name, stops_after_silence=stops_after_silence)
    save_settings(settings.path, {"failsafe": {str(robot_id): record.model_dump()}})


def read_failsafe_ids(settings: Settings, protocol: str) -> set[int]:
    """Return the ids of the robots that the doctor has seen stop after silence in `protocol`."""
    try:
        tables = settings.sections.get("failsafe", {})
        records = TypeAdapter(dict[int, FailsafeRecord]).validate_python(tables)
    except ValidationError as error:
        cause = format_validation_error(error)
        raise FieldsideError(f"{settings.path}: [failsafe] {cause}") from None
    expected = FailsafeRecord(protocol=get_protocol_name(protocol), stops_after_silence=True)
    return {robot_id for robot_id, record in records.items() if record == expected}


def apply_failsafe_caps(settings: Settings, protocol: str) -> Settings:
    """Return `settings` with `full_speed` off for each robot that may not stop by itself."""
    capped_ids = set(range(MAX_ROBOTS)) - read_failsafe_ids(settings, protocol)
    # Flash records describe other firmware.
    return apply_speed_caps(
        Settings(settings.path, settings.sections | {"flashed": {}}), capped_ids
    )
