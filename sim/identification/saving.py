"""Writes an identification's determined values to a settings file."""

from pathlib import Path
from typing import Any

from ...host.config.parameters import clamp_value, get_value, group_by_section
from ...host.config.pitches import PITCHES
from ...host.config.settings import Settings, load_settings
from ...host.config.settings_writer import save_settings
from ...host.errors import FieldsideError
from .identification import Identification, round_value


def load_settings_for_update(path: Path) -> Settings:
    """Load the settings at `path`, which need not exist yet."""
    return load_settings(path) if path.exists() else Settings(path)


def _build_settings_changes(identification: Identification, settings: Settings) -> dict[str, Any]:
    """Return the tables that save the determined values. Each robot keeps its own calibration."""
    initial, tables = identification.initial_setup, group_by_section(identification.values)
    changes: dict[str, Any] = {"uncertainty": identification.uncertainty}
    name = initial.pitch.name
    saved_setup = settings.get_setup()
    if saved_setup.pitch.name != name:
        if "name" in settings.sections.get("pitch", {}) or name not in PITCHES:
            raise FieldsideError(
                f"{settings.path} describes {saved_setup.pitch.name}, and the fit is for {name}; "
                "give another --config"
            )
        changes["pitch"], saved_setup = {"name": name}, settings.get_setup(name)
    if "inertia_kg_m2" in (robot := tables["robot"]):  # motion shows only its ratio to the mass
        ratio = saved_setup.robot.mass_kg / initial.robot.mass_kg
        robot["inertia_kg_m2"] = round_value(robot["inertia_kg_m2"] * ratio)
    changes["robots"] = {}
    for robot_id, table in settings.sections.get("robots", {}).items():
        for name in (name for name in robot if name in table):
            key, value = f"robot.{name}", robot[name]
            if common := get_value(initial, key):
                value = round_value(clamp_value(key, value * table[name] / common))
            changes["robots"].setdefault(robot_id, {})[name] = value
    return {section: table for section, table in (tables | changes).items() if table}


def save_identification(identification: Identification, settings: Settings) -> None:
    """Merge the determined values and their uncertainty into the file of `settings`."""
    if identification.values:
        save_settings(settings.path, _build_settings_changes(identification, settings))
