"""The exception for invalid input, and helpers that format its messages."""

import difflib
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class FieldsideError(Exception):
    """An error that the user can correct. Its message is one line that names the cause."""


def check_range(name: str, value: float | None, minimum: float, maximum: float = math.inf) -> None:
    """Raise FieldsideError unless `value` is None or within the inclusive limits."""
    if value is not None and not minimum <= value <= maximum:
        expected = f"from {minimum} to {maximum}" if maximum < math.inf else f"at least {minimum}"
        raise FieldsideError(f"{name} must be {expected}, got {value}")


@contextmanager
def require_extra(package: str, extra: str) -> Iterator[None]:
    """Turn a failed import of `package` into an error that says how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError:
        command = f'{sys.executable} -m pip install "fieldside[{extra}]"'
        raise FieldsideError(f"{package} is missing; run: {command}") from None


def replace_unprintable(text: str) -> str:
    """Replace each unprintable character in `text` with a space."""
    return "".join(character if character.isprintable() else " " for character in text)


def suggest_choice(value: str, choices: Iterable[str]) -> str:
    """Return a hint that names the choice closest to `value`, or else lists `choices`."""
    names = list(choices)
    matches = difflib.get_close_matches(value.lower(), names, n=1)
    return f"did you mean {matches[0]}?" if matches else f"choose from {', '.join(names)}"


def format_validation_error(error: Exception) -> str:
    """Format `error` as one line: for pydantic's, its first error with the key and value."""
    from pydantic import ValidationError  # the command line imports this file, and must start fast

    if not isinstance(error, ValidationError):
        return str(error)
    details = error.errors()[0]
    location = ".".join(str(part) for part in details["loc"])
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] == "less_than_equal" and location.endswith("_m"):
        message += "; it is in metres"
    if isinstance(details["input"], str | int | float) and location:
        location += f" = {details['input']!r:.40}"
    return f"{location}: {message}" if location else message
