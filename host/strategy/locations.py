"""Names the line of a strategy at which it failed, hung or returned."""

import sys
import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import CodeType

Frames = Iterable[tuple[str, int | None]]  # file names and line numbers, innermost first

_MONITORING_TOOL_ID = 4  # Python reserves 0, 1, 2 and 5
_last_return = threading.local()


def is_neighbour(file_name: str, directory: Path) -> bool:
    """Return whether `file_name` is under `directory`, and is not an installed library's."""
    path = Path(file_name)
    library_roots = (Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1])
    return path.is_relative_to(directory) and not any(
        path.is_relative_to(root) and not directory.is_relative_to(root) for root in library_roots
    )


def format_location(name: str, path: Path, frames: Frames) -> str:
    """Return the innermost line of the file `name` at `path`, and of a neighbour that it called."""
    callee = ""
    for file_name, line in frames:
        if file_name == str(path):
            return f"{name}, line {line}{callee}"
        if not callee and is_neighbour(file_name, path.parent):
            callee = f", in {Path(file_name).relative_to(path.parent)}, line {line}"
    return f"{name}{callee}"


def _record_return(code: CodeType, offset: int, _: object) -> None:
    _last_return.position = code, offset


@cache
def _register_return_callback() -> None:
    sys.monitoring.use_tool_id(_MONITORING_TOOL_ID, "fieldside")
    event = sys.monitoring.events.PY_RETURN
    sys.monitoring.register_callback(_MONITORING_TOOL_ID, event, _record_return)


def monitor_returns(function: object) -> None:
    """Make `get_return_frames` give the statement by which `function` next returns."""
    _register_return_callback()
    _last_return.position = None
    for candidate in (function, type(function).__call__):
        if code := getattr(candidate, "__code__", None):
            sys.monitoring.set_local_events(
                _MONITORING_TOOL_ID, code, sys.monitoring.events.PY_RETURN
            )


def get_return_frames() -> Frames:
    """Return the line of this thread's last monitored return, if there was one."""
    if not _last_return.position:
        return []
    code, offset = _last_return.position
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return [(code.co_filename, next(lines, None))]
