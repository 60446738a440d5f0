"""Infers which drive key is held from a terminal's auto-repeat, since it reports no release."""

import math
import re

DRIVE_KEYS_HELP = "Hold an arrow or W, A, S or D to drive. Any other key stops, and q quits."
_INITIAL_DELAY_S = 0.7  # before the first repeat; X11's 0.66 s is the longest default
_REPEAT_TIMEOUT_S = 0.15
_INITIAL_SCALE = 0.3  # until it repeats, the key may already have been released
# Forward and anticlockwise components, by letter and by arrow: ANSI's two forms, then Windows's.
_AXES_BY_KEY = {
    key: axes
    for letter, ansi, windows, axes in (
        ("w", "A", "H", (1, 0)),
        ("s", "B", "P", (-1, 0)),
        ("a", "D", "K", (0, 1)),
        ("d", "C", "M", (0, -1)),
    )
    for key in (letter, letter.upper(), f"\x1b[{ansi}", f"\x1bO{ansi}", f"\xe0{windows}")
}
_KEY_PATTERN = re.compile(r"\x1b\[[ -?]*.?|\x1bO.?|[\x1b\x00\xe0][^\x1b]?|.", re.DOTALL)
_INCOMPLETE_PATTERN = re.compile(r"\x1b(\[[ -?]*|O)?|[\x00\xe0]")


class HeldKeyDecoder:
    """A key counts as held, at reduced speed, until its first repeat is overdue."""

    def __init__(self) -> None:
        self.has_quit = False
        self._key = self._incomplete_sequence = ""
        self._scale, self._expires_at_s = 0.0, -math.inf

    def _handle_key(self, key: str, now_s: float) -> None:
        self.has_quit |= key in ("q", "Q")
        is_repeat = key == self._key and now_s < self._expires_at_s
        self._key, self._scale = key, 1.0 if is_repeat else _INITIAL_SCALE
        self._expires_at_s = now_s + (_REPEAT_TIMEOUT_S if is_repeat else _INITIAL_DELAY_S)

    def decode_axes(self, text: str, now_s: float) -> tuple[float, float]:
        """Consume one read. Return the forward and anticlockwise demand, each from -1 to 1."""
        keys = _KEY_PATTERN.findall(self._incomplete_sequence + text)
        is_incomplete = keys and _INCOMPLETE_PATTERN.fullmatch(keys[-1])
        self._incomplete_sequence = keys.pop() if is_incomplete else ""
        for key in keys:
            self._handle_key(key, now_s)
        if is_incomplete or now_s >= self._expires_at_s:  # a lone Escape is incomplete, and stops
            return 0.0, 0.0
        forward, turn = _AXES_BY_KEY.get(self._key, (0, 0))
        return self._scale * forward, self._scale * turn
