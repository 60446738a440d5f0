"""The manual's strategy, through separate `serve`, `play` and MicroPython processes."""

import os
import re
import signal

from fieldside.host.recording.replay_check import check_recording
from support import ROOT
from support.processes import find_free_ports, start_process


def test_manual_strategy_scores_and_killing_it_halts_host(tmp_path):
    manual = (ROOT / "docs/own-roles.md").read_text("utf-8")
    source = re.search(r"# rusher.py\n.*?(?=```)", manual, re.DOTALL)[0]
    (tmp_path / "rusher.py").write_text(f"{source}\nimport os\nprint('pid', os.getpid())")
    wide_goal = "[pitch]\nrobots_per_side = 2\ngoal_width_m = 1.0\narea_width_m = 1.1"
    (tmp_path / "fieldside.toml").write_text(wide_goal)  # so that it scores within seconds
    vision, referee, radio = find_free_ports(3)
    addresses = f"--vision vss://127.0.0.1:{vision} --referee vss://127.0.0.1:{referee}"
    addresses += f" --radio socket://127.0.0.1:{radio}"
    serve = f"serve --blue radio --yellow idle --firmware micropython {addresses}"
    play = f"play rusher.py {addresses} --start --record live.mcap"
    with (
        start_process(tmp_path, f"{serve} --placing-seconds 1", "Sending") as server,
        start_process(tmp_path, play, "rusher.py: pid") as host,
    ):
        server.wait_for_output("blue 1:", 200)
        os.kill(int(re.search(r"pid (\d+)", host.read_output())[1]), signal.SIGKILL)
        assert host.wait(30) == 1
    assert "rusher.py: the strategy's process ended with signal 9" in host.read_output()
    replay = check_recording(tmp_path / "live.mcap")
    assert replay.commands and not replay.difference
