"""Builds the host's model of a side from the settings that its robots were flashed with."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..config.settings import Settings
from ..control.factories import create_playbook
from ..control.live_side import LiveSide
from ..firmware.bundle import get_speed_limit_mm_s
from ..firmware.checksums import Checksums, compute_checksums
from ..firmware.provisioning import (
    FlashRecord,
    apply_board,
    get_team_board,
    provision_drivetrain,
    read_flash_records,
)
from ..specs import MatchSpec, Setup
from ..teams.side_config import SideConfig
from ..teams.team import Team, adapt_team


class ProvisionedSide(NamedTuple):
    """A side, its set-up with the boards' values, and the checksums expected of each robot id."""

    side: LiveSide
    setup: Setup
    checksums: Sequence[Checksums]


def get_tags(spec: MatchSpec, side: LiveSide) -> Sequence[int]:
    """Return the vision tags of `side`'s robots, by robot id."""
    robot_count = len(side.config.robots)
    return ((spec.blue_tags, spec.yellow_tags)[side.colour] or range(robot_count))[:robot_count]


def create_side_config(
    name: str, team: Team, setup: Setup, colour: int, team_number: int
) -> SideConfig:
    """Return the configuration of a full side of `setup`'s robots, with no speed caps."""
    robots = tuple(map(setup.get_robot, range(setup.pitch.robots_per_side)))
    return SideConfig(name, team, colour, team_number, robots)


def _format_flash_options(team: str, pitch: str | None, config_path: Path | None) -> str:
    flags = {"--team": team, "--pitch": pitch, "--config": config_path}
    return shlex.join(
        str(argument) for flag, value in flags.items() if value for argument in (flag, value)
    )


def provision_side(
    config: SideConfig,
    setup: Setup,
    settings: Settings,
    pitch_flag: str | None,
    config_path: Path | None,
    local_records: Mapping[int, FlashRecord] | None = None,
) -> ProvisionedSide:
    """Give `config`'s robots the drivetrains, speed caps and gains that `flash` gave them.

    `local_records` replace those in `settings`, for robots that run on this computer.
    """
    team = config.team
    assert team
    saved_records = {**read_flash_records(settings), **(local_records or {})}
    robot_ids = range(len(config.robots))
    team_board = get_team_board([saved_records[key] for key in robot_ids if key in saved_records])
    # Only `serve`'s robots, which have no cap, use a team number that `flash` did not draw.
    is_served = config.team_number != settings.get_radio().team_number
    default_record = FlashRecord(board=team_board, full_speed=is_served)
    records = [saved_records.get(robot_id, default_record) for robot_id in robot_ids]
    drivetrains = [
        provision_drivetrain(settings, setup, robot_id, record, pitch_flag)
        for robot_id, record in enumerate(records)
    ]
    config = replace(
        config,
        robots=tuple(drivetrain.spec for drivetrain in drivetrains),
        speed_caps_mm_s=tuple(
            get_speed_limit_mm_s(spec, max_mm_s) for spec, max_mm_s, _ in drivetrains
        ),
    )
    robots = {str(robot_id): spec for robot_id, spec in enumerate(config.robots)}
    board_setup = apply_board(settings, setup, team_board).model_copy(update={"robots": robots})
    side = LiveSide(
        config, board_setup, _format_flash_options(config.name, pitch_flag, config_path)
    )
    side.coach.decision_ms = adapt_team(replace(team, setup=setup), board_setup).decision_ms
    checksums = {
        board: compute_checksums(create_playbook(team, apply_board(settings, setup, board)))
        for board in {record.board for record in records}
    }
    return ProvisionedSide(side, board_setup, [checksums[record.board] for record in records])
