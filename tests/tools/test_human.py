"""The team `human` and the fixed keeper, without a browser."""

import math
from contextlib import ExitStack, nullcontext

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.live.builder import LiveOptions, build_event_loop
from fieldside.robot.signals import LEFT_DUTY, RIGHT_DUTY
from fieldside.tools.web.human_driver import HumanDriver, create_human_drivers
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import VSSS
from support.live_harness import LiveHarness
from support.processes import find_free_ports


def test_input_drives_radio_robot_until_it_times_out():
    harness = LiveHarness()
    driver, signals = HumanDriver(harness.side.config, VSSS), harness.robot_firmware.signals
    harness.on_iteration = lambda now_s: driver.update_pipeline(harness.side, now_s)
    harness.run_for_ms(1000)
    for _ in range(8):
        driver.handle_input({"colour": 0, "id": 0, "turn": 0.5}, harness.now_s)
        harness.run_for_ms(50)
    assert signals[LEFT_DUTY] < 0 < signals[RIGHT_DUTY]
    for invalid in ({"colour": 1}, {"id": 3}, {"turn": math.nan}, {"forward": 2}, {"id": None}):
        driver.handle_input({"colour": 0, "id": 0, "turn": 0.5} | invalid, harness.now_s)
        harness.run_for_ms(80)
    assert (signals[LEFT_DUTY], signals[RIGHT_DUTY]) == (0, 0)


def test_play_gives_human_side_a_driver_and_applies_keeper_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fieldside.toml").write_text("[match]\nkeeper_id = 2")
    vision, radio = (f"fira://127.0.0.1:{port}" for port in find_free_ports(2))
    options = LiveOptions("rule", vision, radio, against="Human", has_page=True)
    with ExitStack() as stack:
        sides = build_event_loop(stack, options, nullcontext()).session.sides
    drivers = create_human_drivers([side.config for side in sides], VSSS)
    assert [driver.colour for driver in drivers] == [1]
    assert [side.roster.keeper_id for side in sides] == [2, None]
    with pytest.raises(FieldsideError, match="with --view"), ExitStack() as stack:
        build_event_loop(stack, LiveOptions("human", vision, radio), nullcontext())


@pytest.mark.parametrize(
    ("teams", "settings", "cause"),
    [("rule human", "", "with --view"), ("rule idle", "[match]\nkeeper_id = 3", "from 0 to 2")],
)
def test_match_rejects_human_without_page_and_missing_keeper(tmp_path, teams, settings, cause):
    (tmp_path / "fieldside.toml").write_text(settings)
    assert_rejected(run_fieldside(tmp_path, f"match {teams}"), cause)
