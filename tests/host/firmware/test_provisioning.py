from itertools import product

import pytest

from fieldside.host.config.boards import BOARDS
from fieldside.host.config.settings import Settings
from fieldside.host.control.factories import create_playbook
from fieldside.host.errors import FieldsideError
from fieldside.host.firmware.provisioning import FlashRecord, provision_robot, read_flash_records
from fieldside.host.teams.loader import resolve_team
from fieldside.robot.control.differential_drive import compute_duty
from support.controller_harness import THESIS, VSSS

TEAM = resolve_team("rule", VSSS)


def compute_cap(board="pico", sections=None, base=VSSS, **team_robot):
    """Return the cap's duty in permille, the cap in mm/s and the warning."""
    settings = Settings(sections=sections or {})
    setup = settings.get_setup(
        None, base.replace_fields(robot=base.robot.replace_fields(**team_robot))
    )
    robot, warning = provision_robot(
        settings, TEAM, setup, 1, FlashRecord(board=board), pitch_flag=None, team_number=7
    )
    chassis = robot.create_firmware().controller.chassis
    cap_mm_s = chassis.speed_cap_mm_s
    return compute_duty(cap_mm_s, chassis.top_speed_mm_s, chassis.left), cap_mm_s, warning


@pytest.mark.parametrize(
    ("board", "sections", "owner_duty"),
    [
        ("pico", {}, 310),
        ("raspberry-pi", {}, 310),
        ("pololu-3pi-2040", {}, 264),
        ("pico", {"robot": {"top_speed_m_s": 3}}, 172),
        ("pico", {"robots": {"1": {"dead_band": 0, "left_trim": 1.2}}}, 300),
    ],
)
def test_team_file_cannot_exceed_owner_cap_duty(board, sections, owner_duty):
    assert compute_cap(board, sections)[::2] == (owner_duty, "")
    for base, top_m_s, dead_band in product((VSSS, THESIS), (0.1, 0.5, 1.2, 4), (0, 0.25, 0.6)):
        cap_duty, _, _ = compute_cap(
            board, sections, base, top_speed_m_s=top_m_s, dead_band=dead_band
        )
        assert 0 < cap_duty <= owner_duty


def test_faster_team_robot_lowers_cap_duty_with_warning():
    cap_duty, _, warning = compute_cap(top_speed_m_s=3)
    assert cap_duty == 172
    assert "top_speed_m_s = 3" in warning and "top_speed_m_s = 1.2" in warning


@pytest.mark.parametrize("board", BOARDS)
def test_gains_and_chassis_use_same_board_values(board):
    record = FlashRecord(board=board)
    robot, _ = provision_robot(Settings(), TEAM, VSSS, 2, record, pitch_flag=None, team_number=7)
    firmware = robot.create_firmware()
    size_m = BOARDS[board].robot.get("size_m", VSSS.robot.size_m)
    reference_setup = VSSS.model_copy(
        update={"robot": VSSS.robot.replace_fields(**BOARDS[board].robot)}
    )
    assert vars(robot.playbook.gains) == vars(create_playbook(TEAM, reference_setup).gains)
    assert (
        robot.playbook.gains.contact_mm
        > firmware.controller.chassis.radius_mm
        == round(500 * size_m)
    )
    assert list(BOARDS)[firmware.status.board] == board


@pytest.mark.parametrize(
    ("table", "cause"),
    [({"0": {"board": "xpr"}}, "unknown board"), ({"first": {}}, "first"), ({"0": 3}, "= 3")],
)
def test_invalid_flash_record_is_rejected(table, cause):
    with pytest.raises(FieldsideError, match=rf"fieldside.toml: \[flashed\] .*{cause}"):
        read_flash_records(Settings(sections={"flashed": table}))


def test_encoder_feedback_cannot_exceed_owner_cap_speed():
    sections = {
        "pitch": {"name": "thesis-4v4"},
        "board": {"encoder_pins": [2, 3], "encoder_pulses_per_m": 900},
    }
    assert compute_cap("pico", sections, THESIS, top_speed_m_s=0.7)[1] == 150
