"""Decodes terminal input into operator commands."""

import math

KEYS_HELP = (
    "Space halts. g goes, k lines up, x changes ends, b/y/n: blue/yellow/nobody scored, q quits."
)
HALT_KEY = " "
KEY_COMMANDS = {
    HALT_KEY: "halt",
    "g": "go",
    "k": "line_up",
    "x": "change_ends",
    "b": "blue_scored",
    "y": "yellow_scored",
    "n": "nobody_scored",
    "q": "quit",
}
# These begin the sequence of a special key: in a terminal, after a split read, and on Windows.
_SEQUENCE_PREFIXES = "\x1b\x9b[O\x00\xe0"
_SEQUENCE_TIMEOUT_S = 0.25


class KeyDecoder:
    """Any input other than a command key halts, and no part of an escape sequence is a command."""

    def __init__(self) -> None:
        self._sequence_at_s = -math.inf

    def decode_commands(self, text: str, now_s: float) -> list[str]:
        """Return the operator commands in one read of the terminal."""
        return [KEY_COMMANDS[key] for key in self.decode_keys(text, now_s)]

    def decode_keys(self, text: str, now_s: float) -> str:
        """Return the command keys in one read, in lower case. HALT_KEY ends them."""
        if not text:
            return ""
        is_in_sequence = now_s - self._sequence_at_s < _SEQUENCE_TIMEOUT_S
        if is_in_sequence or any(character in _SEQUENCE_PREFIXES for character in text):
            self._sequence_at_s = now_s
            return HALT_KEY
        keys = ""
        # A script or a line-buffered terminal ends each command with a newline.
        for line in text.splitlines():
            for key in line.lower() or HALT_KEY:
                if key == HALT_KEY or key not in KEY_COMMANDS:
                    return keys + HALT_KEY
                keys += key
        return keys
