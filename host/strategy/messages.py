"""The messages and time limits between the host and a strategy's process."""

from enum import Enum, auto

LATE_S = 0.1  # a call that takes longer stops the robots


class Reply(Enum):
    """The first item of each pair that the strategy's process sends."""

    LOADED = auto()
    COMMANDS = auto()  # with a list of commands
    LATE = auto()  # with the location at which `play` is still running
    ERROR = auto()  # with a message; the process then exits
