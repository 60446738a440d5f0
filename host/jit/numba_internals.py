"""Makes numba optimise and assemble a program once, instead of at each level of its call graph.

That halves the first compilation time. It subclasses numba's private classes.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into its caller."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        """Mark the library as finalised, without generating machine code."""
        self._finalized = True

    def _collect_libraries(self, libraries: dict[Any, None]) -> None:
        for library in self._linking_libraries:
            if library not in libraries:
                libraries[library] = None
                if isinstance(library, _LinkOnlyLibrary):
                    library._collect_libraries(libraries)

    def _get_module_for_linking(self) -> Any:
        """Only an entry point calls this, so each callee is linked once."""
        module, callees = super()._get_module_for_linking().clone(), dict[Any, None]()
        self._collect_libraries(callees)
        for library in callees:
            module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
        return module

    def get_pointer_to_function(self, name: str) -> int:
        """Return a null pointer, since there is no machine code."""
        return 0

    @property
    def codegen(self) -> _LinkOnlyLibrary:
        """This library, so that `set_env` is intercepted."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing: only code that uses Python objects needs an environment."""


class LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    """A numba pipeline for functions that are only called from compiled code."""

    def __init__(self, typing: Any, target: Any, _library: None, *arguments: Any) -> None:
        super().__init__(typing, target, _LinkOnlyLibrary(target.codegen(), "part"), *arguments)


@contextmanager
def verify_cache(function: Any, checksum_path: Path) -> Iterator[bool]:
    """Yield whether `function`'s cache files match `checksum_path`, and delete them if not.

    numba loads them unchecked, as pickles and machine code. The checksum is updated on exit.
    """
    cache = FunctionCache(function)

    def list_files() -> list[Path]:
        return sorted(Path(cache.cache_path).glob(f"{cache._impl.filename_base}.*"))

    def compute_checksum() -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in list_files())).digest()

    is_valid = checksum_path.exists() and checksum_path.read_bytes() == compute_checksum()
    if not is_valid:
        for path in list_files():
            path.unlink()
    yield is_valid
    checksum_path.write_bytes(compute_checksum())
