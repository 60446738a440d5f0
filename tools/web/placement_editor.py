"""Loads, checks and saves the `[placements]` that the sandbox edits."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...host.config.settings import Settings, load_settings
from ...host.config.settings_writer import save_settings
from ...host.errors import FieldsideError
from ...host.geometry import Place, wrap_rad
from ...host.placements import RESTART_TYPES, find_violation, get_default_poses, get_placement_ball
from ...host.specs import Setup

_IS_ATTACKING = {"attacking": True, "defending": False}


def _parse_restart(payload: Any) -> tuple[int, bool]:
    return RESTART_TYPES[payload["restart"]], _IS_ATTACKING[payload["side"]]


def _parse_rows(payload: Any) -> list[list[float]]:
    """Return the page's robots as the settings file holds them, to 1 mm and 0.1 degree."""
    return [
        [
            round(float(robot["x_m"]), 3),
            round(float(robot["y_m"]), 3),
            round(math.degrees(wrap_rad(float(robot["heading_rad"]))), 1),
        ]
        for robot in payload["robots"]
    ]


def _convert_rows(rows: Any) -> list[Place]:
    return [Place(x_m, y_m, math.radians(heading_deg)) for x_m, y_m, heading_deg in rows]


class PlacementEditor:
    """Handles the page's requests. A payload names a `restart` and a `side` of it."""

    def __init__(self, setup: Setup, settings_path: Path) -> None:
        self._setup, self._path = setup, settings_path
        self._rows = setup.placements.model_dump()

    def load_placement(self, payload: Any, gains: Mapping[str, int]) -> dict[str, Any]:
        """Return the ball and the saved poses, or those that a team with `gains` defaults to."""
        restart = _parse_restart(payload)
        poses = _convert_rows(self._rows[payload["restart"]][payload["side"]])
        if payload["is_default"] or not poses:
            poses = get_default_poses(self._setup, *restart, gains)
        return {
            "ball": get_placement_ball(self._setup, *restart)._asdict(),
            "blue": [pose._asdict() | {"id": index} for index, pose in enumerate(poses)],
        }

    def find_violation(self, payload: Any) -> str | None:
        """Return why the payload's `robots` are illegal, or None."""
        poses = _convert_rows(_parse_rows(payload))
        return find_violation(self._setup, *_parse_restart(payload), poses)

    def save_placement(self, payload: Any) -> str:
        """Save the payload's `robots` if they are legal, and return a notice."""
        if violation := self.find_violation(payload):
            raise FieldsideError(f"The placement was not saved: {violation}")
        name, side, rows = payload["restart"], payload["side"], _parse_rows(payload)
        sections = load_settings(self._path).sections if self._path.exists() else {}
        # `--pitch` or a team file may differ from the file's pitch, which every command checks.
        try:
            Settings(self._path, sections | {"placements": {name: {side: rows}}}).get_setup()
        except FieldsideError as error:
            raise FieldsideError(
                f"The placement was not saved, because it does not fit the pitch in {error}. "
                f'Set [pitch] name = "{self._setup.pitch.name}" there, with its robots.'
            ) from None
        save_settings(self._path, {"placements": {name: {side: rows}}})
        self._rows[name][side] = rows
        return f"Saved [placements.{name}] {side} in {self._path}"
