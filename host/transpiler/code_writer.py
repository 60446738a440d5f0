"""A buffer for the source of one generated function."""

from collections.abc import Iterator
from contextlib import contextmanager


class CodeWriter:
    """Collects lines. Variables are allocated like a stack, so a function needs few of them."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._variable_count = 0

    def write_line(self, header: str, block: list[str] | None = None) -> None:
        """Append `header`, and any `block` indented under it."""
        self.lines.append(header)
        if block is not None:
            self.lines += [f" {line}" for line in block or ["pass"]]

    def allocate_variable(self, value: int | str | None = None) -> str:
        """Return a new variable's name, and assign it any `value`."""
        self._variable_count += 1
        name = f"v{self._variable_count}"
        if value is not None:
            self.write_line(f"{name} = {value}")
        return name

    @contextmanager
    def scope_temporaries(self) -> Iterator[None]:
        """Free on exit the variables that were allocated inside the context."""
        previous_count = self._variable_count
        yield
        self._variable_count = previous_count

    @contextmanager
    def capture_lines(self) -> Iterator[list[str]]:
        """Redirect the lines that are written inside the context to the yielded list."""
        outer, self.lines = self.lines, []
        yield self.lines
        self.lines = outer
