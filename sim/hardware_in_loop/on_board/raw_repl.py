"""A board's raw REPL on standard input and output, which the desktop MicroPython lacks."""

import sys

_BANNER = "raw REPL; CTRL-B to exit\r\n>"
_RAW_PASTE = "R\x01\x7f\x7f"  # with a window larger than any command


def _execute_source(source: bytes, scope: dict[str, object]) -> None:
    try:
        exec(source.decode(), scope)
        sys.stdout.write("\x04")
    except Exception as error:
        sys.stdout.write("\x04")
        sys.print_exception(error)
    sys.stdout.write("\x04>")


def unload_firmware() -> None:
    """Unload the `robot` package, as a soft reset does."""
    for name in list(sys.modules):
        if name.split(".")[0] == "robot":
            del sys.modules[name]


def _soft_reset() -> dict[str, object]:
    unload_firmware()
    sys.stdout.write("OK\r\nMPY: soft reboot\r\n" + _BANNER)
    return {"__name__": "__main__"}


def serve_repl() -> None:
    """Execute raw REPL commands until standard input closes."""
    scope: dict[str, object] = {}
    line = bytearray()
    acknowledgement = "OK"
    while byte := sys.stdin.buffer.read(1):
        if byte not in b"\x01\x02\x03\x04":
            line.extend(byte)
            continue
        if byte == b"\x01" and line == b"\x05A":
            sys.stdout.write(_RAW_PASTE)
            acknowledgement = "\x04"
        elif byte == b"\x01":
            sys.stdout.write("\r\n" + _BANNER)
        elif byte == b"\x04" and line:
            sys.stdout.write(acknowledgement)
            acknowledgement = "OK"
            _execute_source(bytes(line), scope)
        elif byte == b"\x04":
            scope = _soft_reset()
        line = bytearray()


if __name__ == "__main__":
    sys.path[0] = ""
    serve_repl()
