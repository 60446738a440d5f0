"""Loads and calls a strategy in this process."""

import copy
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import FieldsideError
from .commands import Command, validate_commands
from .locations import format_location, get_return_frames, is_neighbour, monitor_returns
from .state import State

PlayFunction = Callable[[State], Sequence[Any]]

_MODULE_NAME = "__strategy__"
_import_state_lock = threading.RLock()  # matches run on threads, which share `sys.modules`


@dataclass(frozen=True)
class Script:
    """A strategy's `source` code or `function`. `name` is for messages, and `path` is absolute."""

    name: str
    path: Path
    source: str = ""
    function: PlayFunction | None = None

    @classmethod
    def from_function(cls, play: PlayFunction) -> Script:
        """Return a script that deep-copies `play` for each match."""
        name = getattr(getattr(play, "__code__", None), "co_filename", "the strategy")
        return cls(name, Path(name), function=play)

    @classmethod
    def from_source(cls, source: str, name: str) -> Script:
        """Return a script that executes `source`, the text of the file `name`, for each match."""
        return cls(name, Path(name).resolve(), source)


class Strategy:
    """A loaded script. It has its own instances of the modules beside its file."""

    def __init__(self, script: Script, role_names: Sequence[str]) -> None:
        self._name, self._path, self._role_names = script.name, script.path, role_names
        self._is_file = script.function is None
        self._modules: dict[str, ModuleType] = {}
        if script.function is not None:
            with self._report_errors():
                self._play = copy.deepcopy(script.function)
            return
        module = self._modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)
        module.__file__ = str(script.path)
        with self.expose_modules(), self._report_errors():
            exec(compile(script.source, script.path, "exec"), vars(module))
            self._play = module.play

    def __getstate__(self) -> dict[str, Any]:
        # The file's globals may not all be picklable. `_play` holds those that it uses.
        modules = {name: module for name, module in self._modules.items() if name != _MODULE_NAME}
        return vars(self) | {"_modules": modules}

    def _is_own_module(self, module: object) -> bool:
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if spec is None:
            return False
        locations = spec.submodule_search_locations or [spec.origin or ""]
        top_level = self._path.parent / spec.name.partition(".")[0]
        return any(
            is_neighbour(location, self._path.parent)
            and (Path(location).is_relative_to(top_level) or location == f"{top_level}.py")
            for location in locations
        )

    @contextmanager
    def expose_modules(self) -> Iterator[None]:
        """Make the file's directory and its modules importable, only for the duration."""
        if not self._is_file:
            yield
            return
        directory = str(self._path.parent)
        with _import_state_lock:
            hidden = {name: sys.modules[name] for name in self._modules if name in sys.modules}
            sys.modules.update(self._modules)
            sys.path.insert(0, directory)
            module_count = len(sys.modules)
            try:
                yield
            finally:
                if len(sys.modules) > module_count:  # a dict is in order of insertion
                    new_modules = list(sys.modules.items())[module_count:]
                    self._modules.update(
                        item for item in new_modules if self._is_own_module(item[1])
                    )
                for name in self._modules:
                    sys.modules.pop(name, None)
                sys.modules.update(hidden)
                if directory in sys.path:
                    sys.path.remove(directory)

    @contextmanager
    def _report_errors(self, is_result: bool = False) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            stack = reversed(traceback.extract_tb(error.__traceback__))
            frames = [(frame.filename, frame.lineno) for frame in stack]
            frames += get_return_frames() if is_result else ()
            location = format_location(self._name, self._path, frames)
            cause = str(error)
            if not isinstance(error, FieldsideError):  # this adds "Did you mean", as Python does
                summary = traceback.TracebackException.from_exception(error).format_exception_only()
                is_syntax = isinstance(error, SyntaxError)
                cause = f"SyntaxError: {error}" if is_syntax else next(iter(summary)).strip()
            raise FieldsideError(f"{location}: {' '.join(cause.splitlines())}") from error

    def compute_commands(self, state: State) -> list[Command]:
        """Call `play`, and return its validated result. An error names the script's line."""
        robot_count = len(state.ours)
        monitor_returns(self._play)
        with self.expose_modules():
            with self._report_errors():
                result = self._play(state)
            with self._report_errors(is_result=True):
                return validate_commands(result, robot_count, self._role_names)
