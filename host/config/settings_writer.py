"""Saves values into `fieldside.toml`, preserving its comments and formatting."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from platformdirs import user_cache_path

from ..files import write_atomically
from .settings import Settings, load_settings


def _create_lock() -> FileLock:
    return FileLock(user_cache_path("fieldside") / "settings.lock")


def _merge_table(table: Any, changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        key = next((key for key in table if key.lower() == name), name)
        if not isinstance(value, Mapping):
            table[key] = value
            continue
        if key not in table:
            has_only_tables = all(isinstance(part, Mapping) for part in value.values())
            is_inline = isinstance(table, tomlkit.items.InlineTable)
            table[key] = tomlkit.inline_table() if is_inline else tomlkit.table(has_only_tables)
        _merge_table(table[key], value)


def _write_changes(path: Path, changes: Mapping[str, Any]) -> None:
    path = path.resolve()
    text = path.read_bytes().decode() if path.exists() else ""
    byte_order_mark = "\ufeff" if text.startswith("\ufeff") else ""
    line_end = "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(text.removeprefix(byte_order_mark).replace(line_end, "\n"))
    _merge_table(document, changes)
    write_atomically(
        path, (byte_order_mark + document.as_string().replace("\n", line_end)).encode()
    )


def save_settings(path: Path, changes: Mapping[str, Any]) -> None:
    """Merge the nested tables `changes` into the file at `path`, atomically."""
    with _create_lock():
        _write_changes(path, changes)


def ensure_team_number(settings: Settings) -> Settings:
    """Save a random team number if there is none, and reload. Concurrent callers agree on it."""
    with _create_lock():
        path = settings.path
        if not path.exists() or load_settings(path).get_radio().team_number is None:
            _write_changes(path, {"radio": {"team_number": secrets.randbelow(0x10000)}})
        return load_settings(path)
