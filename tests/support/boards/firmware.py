from fieldside.host.config.boards import BOARDS, build_wiring
from fieldside.host.control.factories import create_playbook
from fieldside.host.firmware.bundle import FirmwareConfig
from fieldside.host.specs import RadioSpec
from fieldside.robot.protocol.status_frame import Status, decode_status
from support.controller_harness import TEAM_NUMBER, VSSS
from support.runtimes.frame_sequences import create_random_policy_team


def create_firmware_config(board="pico", full_speed=True, state="compact", team=None, **wiring):
    """Return robot 0's configuration, by default with a random policy table."""
    return FirmwareConfig(
        0,
        VSSS.robot.replace_fields(full_speed=full_speed),
        create_playbook(team or create_random_policy_team(VSSS, state), VSSS),
        build_wiring(BOARDS[board], wiring),
        RadioSpec(team_number=TEAM_NUMBER),
    )


def parse_status(frame):
    """Return the `Status` in `frame`."""
    status = Status()
    decode_status(frame, 0, status)
    return status
