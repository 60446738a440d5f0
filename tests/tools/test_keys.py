import pytest

from fieldside.host.live.match.match_state import OPERATOR_COMMANDS
from fieldside.tools.terminal.keys import KEY_COMMANDS, KeyDecoder


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        (["g"], "g"),
        (["G\r\n"], "g"),
        (["x\ng\n"], "xg"),
        (["\n"], " "),
        (["\r"], " "),
        (["\x1b[B"], " "),  # Down
        (["\x1b[G"], " "),
        (["\x1bOQ"], " "),  # F2
        (["\x1bg"], " "),  # Alt-g
        (["\x1b", "[", "G"], "   "),
        (["\xe0", "G"], "  "),  # Home, on Windows
        (["dog"], " "),
        ([" ", "g"], " g"),
        (["\x1b", *[""] * 30, "g"], " g"),
    ],
)
def test_only_plain_command_keys_avoid_halt(reads, expected):
    decoder = KeyDecoder()
    keys = [decoder.decode_keys(text, index / 100) for index, text in enumerate(reads)]
    assert "".join(keys) == expected


def test_keys_map_to_every_operator_command():
    assert set(KEY_COMMANDS.values()) == {*OPERATOR_COMMANDS, "quit"}
    assert KeyDecoder().decode_commands("xGz", 0) == ["change_ends", "go", "halt"]
