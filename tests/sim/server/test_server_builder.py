from contextlib import ExitStack

import pytest

from fieldside.sim.server.builder import ServerOptions, build_server
from fieldside.tools.commands.simulation.serve import run_command
from support.processes import find_free_ports


@pytest.mark.parametrize(
    ("board", "size_m", "is_fallback"), [("pololu-3pi-2040", 0.097, False), ("xrp", 0.075, True)]
)
def test_radio_robots_use_flashed_board_if_pitch_allows(
    tmp_path, caplog, board, size_m, is_fallback
):
    path = tmp_path / "fieldside.toml"
    path.write_text(f'[flashed.0]\nboard = "{board}"')
    vision, referee, radio = find_free_ports(3)
    arguments = f"--blue radio --yellow idle --team rule --radio socket://127.0.0.1:{radio}"
    arguments += f" --vision ssl://127.0.0.1:{vision} --referee vss://127.0.0.1:{referee}"
    options = run_command.make_context("serve", [*arguments.split(), "--config", str(path)]).params
    del options["view"], options["view_at"]
    with ExitStack() as stack:
        server, _ = build_server(stack, ServerOptions(**options))
    assert server.setup.robot.size_m == size_m
    assert ("Simulating default robots" in caplog.text) == is_fallback
