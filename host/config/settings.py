"""Loads `fieldside.toml`, which overrides a built-in set-up or a team file's."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import FieldsideError, format_validation_error, suggest_choice
from ..files import read_file_with_limit
from ..placements import IllegalPlacementError, build_placements
from ..specs import CameraSpec, LearningSpec, MatchSpec, RadioSpec, RobotSpec, Setup
from .boards import Board, WiringSpec, build_wiring
from .parameters import NUMERIC_KEYS
from .pitches import DEFAULT_PITCH, FIRASIM_3V3, PITCHES, get_built_in_setup

DEFAULT_PATH = Path("fieldside.toml")
MAX_FILE_BYTES = 256 << 10
_SETUP_SECTIONS = ("pitch", "ball", "robot", "link")
_SECTIONS = (
    *_SETUP_SECTIONS,
    "robots",
    "uncertainty",
    "learning",
    "board",
    "radio",
    "match",
    "camera",
    "flashed",
    "failsafe",
    "placements",
)
_CASE_INSENSITIVE_KEYS = (
    *("name", "rules", "shape", "drive", "radio", "colour", "blue_defends"),
    *("method", "traces", "exploration", "kinematics", "contact"),
)

Table = dict[str, Any]


def _fold_case(table: Table) -> Table:
    folded: Table = {}
    for original_key, value in table.items():
        key = original_key.lower()
        if key in folded:
            raise ValueError(f"{key} is given twice")
        if isinstance(value, dict):
            value = _fold_case(value)
        elif isinstance(value, str) and key in _CASE_INSENSITIVE_KEYS:
            value = value.lower()
        elif isinstance(value, list) and key == "drills":
            value = [str(name).lower() for name in value]
        folded[key] = value
    return folded


def _merge_tables(base: Table, overrides: Table) -> Table:
    """Return `base` with `overrides`. Another body does not inherit the moment of inertia."""
    if "inertia_kg_m2" in base and overrides.keys() & {"shape", "size_m", "mass_kg"}:
        base = base | {"inertia_kg_m2": None}
    return base | overrides


def _parse_toml(data: bytes) -> Table:
    try:
        return tomllib.loads(text := data.decode("utf-8-sig"))
    except UnicodeError:
        raise ValueError("it is not UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        comma = re.search(r"=[ \t]*(-?\d+,\d+)", text)
        hint = f"; write {comma[1]} with a decimal point" if comma else ""
        raise ValueError(f"{error}{hint}") from None


@contextmanager
def _add_error_context(path: Path, section: str = "") -> Iterator[None]:
    try:
        yield
    except IllegalPlacementError as error:
        raise FieldsideError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise FieldsideError(f"{path}: {section}{format_validation_error(error)}") from None


@dataclass(frozen=True)
class Settings:
    """The file's sections, each validated when it is read."""

    path: Path = DEFAULT_PATH
    sections: dict[str, Table] = field(default_factory=dict)

    def _get_pitch_name(self, pitch_flag: str | None) -> str:
        return str(pitch_flag or self.sections.get("pitch", {}).get("name") or "").lower()

    def _get_robot_overrides(self, board: Board, robot_id: int) -> Table:
        per_robot = self.sections.get("robots", {}).get(str(robot_id), {})
        return {**board.robot, **self.sections.get("robot", {}), **per_robot}

    def get_setup(self, pitch_flag: str | None = None, base: Setup | None = None) -> Setup:
        """Return the set-up. The pitch is the flag's, else the file's, else that of `base`."""
        changes = {name: self.sections.get(name, {}) for name in _SETUP_SECTIONS}
        if pitch_flag:
            changes["pitch"] = {}
        pitch_name = self._get_pitch_name(pitch_flag)
        if base is None or (pitch_name and pitch_name != base.pitch.name):
            try:
                base = get_built_in_setup(pitch_name or DEFAULT_PITCH)
            except FieldsideError as error:
                raise FieldsideError(error if pitch_flag else f"{self.path}: {error}") from None
        elif pitch_name in PITCHES:
            # A resized pitch keeps its name, so `base` may have other dimensions under this one.
            changes["pitch"] = dict(PITCHES[pitch_name].pitch) | changes["pitch"]
        values = {
            name: _merge_tables(dict(getattr(base, name)), table) for name, table in changes.items()
        }
        robots = {
            robot_id: _merge_tables(values["robot"], table)
            for robot_id, table in self.sections.get("robots", {}).items()
        }
        values["uncertainty"] = base.uncertainty | self._get_uncertainty()
        with _add_error_context(self.path):
            placements = self.sections.get("placements", base.placements)
            setup = Setup.model_validate(
                values | {"robots": robots or base.robots, "placements": placements}
            )
            if self._are_placements_for_other_pitch(setup):
                setup = setup.replace_fields(placements={})
            build_placements(setup, None)  # to reject an illegal one
        return setup

    def _are_placements_for_other_pitch(self, setup: Setup) -> bool:
        """Return whether the poses are for the file's own team size, and `setup` has another."""
        own_pitch = PITCHES.get(self._get_pitch_name(None), PITCHES[DEFAULT_PITCH]).pitch
        own_count = self.sections.get("pitch", {}).get("robots_per_side", own_pitch.robots_per_side)
        pose_counts = {len(poses) for _, table in setup.placements for _, poses in table if poses}
        return own_count != setup.pitch.robots_per_side and list(pose_counts) == [own_count]

    def _get_uncertainty(self) -> Table:
        """Return [uncertainty] by dotted key. TOML makes a table of a key that is not quoted."""
        sigmas: Table = {}
        for name, entry in self.sections.get("uncertainty", {}).items():
            is_table = isinstance(entry, dict)
            sigmas |= {f"{name}.{key}": entry[key] for key in entry} if is_table else {name: entry}
        with _add_error_context(self.path, "[uncertainty] "):
            for key in sigmas:
                if key not in NUMERIC_KEYS:
                    raise ValueError(f"unknown key {key!r}; {suggest_choice(key, NUMERIC_KEYS)}")
        return sigmas

    def get_robot_on_board(self, board: Board, setup: Setup, robot_id: int) -> RobotSpec:
        """Return the set-up's robot, overridden by the board's values and then by the user's."""
        with _add_error_context(self.path):
            return setup.robot.replace_fields(**self._get_robot_overrides(board, robot_id))

    def get_owner_robot_values(self, board: Board, pitch_flag: str | None, robot_id: int) -> Table:
        """Return the robot's keys as they would be with no team file, not validated."""
        default_setup = PITCHES.get(self._get_pitch_name(pitch_flag), PITCHES[DEFAULT_PITCH])
        return dict(default_setup.robot) | self._get_robot_overrides(board, robot_id)

    def get_wiring(self, board: Board) -> WiringSpec:
        """Return the board's wiring, overridden by [board]."""
        with _add_error_context(self.path, "[board] "):
            return build_wiring(board, self.sections.get("board", {}))

    def get_radio(self) -> RadioSpec:
        """Return the [radio] section."""
        with _add_error_context(self.path, "[radio] "):
            return RadioSpec.model_validate(self.sections.get("radio", {}))

    def get_camera(self) -> CameraSpec:
        """Return the [camera] section."""
        with _add_error_context(self.path, "[camera] "):
            return CameraSpec.model_validate(self.sections.get("camera", {}))

    def get_match(self, **flags: str | None) -> MatchSpec:
        """Return the [match] section, overridden by the `flags` that are set."""
        with _add_error_context(self.path, "[match] "):
            spec = MatchSpec.model_validate(self.sections.get("match", {}))
        try:
            return spec.replace_fields(**{name: flag for name, flag in flags.items() if flag})
        except ValidationError as error:
            raise FieldsideError(f"--{format_validation_error(error)}") from None

    def apply_defaults(self, section: str, defaults: Table) -> Settings:
        """Return a copy in which `defaults` supply the keys that `section` omits."""
        table = _merge_tables(defaults, self.sections.get(section, {}))
        return Settings(self.path, self.sections | {section: table})

    def apply_firasim_defaults(self, *sections: str) -> Settings:
        """Return a copy in which FIRASim's values supply the keys that `sections` omit."""
        settings = self
        for section in sections:
            settings = settings.apply_defaults(section, dict(getattr(FIRASIM_3V3, section)))
        return settings

    def get_learning(self, base: LearningSpec) -> LearningSpec:
        """Return `base`, overridden by [learning]."""
        with _add_error_context(self.path, "[learning] "):
            return base.replace_fields(**self.sections.get("learning", {}))


def load_settings(path: Path | None) -> Settings:
    """Load `path` or, if it is None, the working directory's fieldside.toml if that exists."""
    if path is None and not DEFAULT_PATH.exists():
        return Settings()
    path = path or DEFAULT_PATH
    with _add_error_context(path):
        sections = _fold_case(_parse_toml(read_file_with_limit(path, MAX_FILE_BYTES)))
        for name, table in sections.items():
            if not isinstance(table, dict):
                raise ValueError(f"{name} must come under a section heading, such as [pitch]")
            if name not in _SECTIONS:
                raise ValueError(f"unknown section [{name}]; {suggest_choice(name, _SECTIONS)}")
        if not all(isinstance(table, dict) for table in sections.get("robots", {}).values()):
            raise ValueError("a single robot's settings go under its id, such as [robots.1]")
    settings = Settings(path, sections)
    # Every command reports an invalid value, not only the command that uses it.
    settings.get_learning(LearningSpec())
    settings.get_radio()
    settings.get_match()
    settings.get_camera()
    return settings
