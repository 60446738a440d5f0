"""Runs every example of the manual, with reduced sizes and fake hardware."""

import re
import shlex
import signal
import textwrap
from contextlib import ExitStack
from pathlib import Path

import cv2
import pytest

from fieldside.host.config.boards import BOARDS
from fieldside.host.config.settings import load_settings
from fieldside.host.geometry import Place
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.sensors.image_renderer import CameraMount, CameraRenderer
from fieldside.tools.cli import cli
from fieldside.tools.terminal import tables
from support import ROOT
from support.cli import run_fieldside
from support.onnx_models import ModelBuilder
from support.processes import find_free_ports, start_process

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE_BLOCK_PATTERN = re.compile(r"^ *```(sh|python|toml)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# A later option overrides an earlier one.
SHORTENING_OPTIONS = {
    "train": "--matches 2 --seconds 2",
    "tune": "--generations 1 --population 4",
    "evolve": "--generations 1 --population 4",
    "match": "--matches 1 --seconds 8",
    "reproduce": "--seeds 1 --matches 1 --trials 1 --seconds 2",
}
READY_MESSAGES = {
    "--view": "The page is at",
    "serve": "Sending to",
    "play": "Space halts",
    "track": "No vision",
}


def substitute_local_addresses(line, ports):
    """Return `line` with free loopback ports for its addresses, and fakes for its devices."""

    def replace_address(address_match):
        return f"127.0.0.1:{ports.setdefault(address_match[1], find_free_ports(1)[0])}"

    line = re.sub(r"\d+(?:\.\d+){3}:(\d+)", replace_address, line)
    for device, substitute in {
        "/dev/ttyUSB0": "loop://",
        "camera:0": "pitch.png",
        "flash auto": "flash --to auto",
    }.items():
        line = line.replace(device, substitute)
    if line.startswith("serve"):
        vision, referee, listen = find_free_ports(3)
        line += f" --vision ssl://:{vision} --referee vss://:{referee} --listen fira://:{listen}"
    return line


def run_command(line, directory, ports, exit_stack):
    arguments = shlex.split(line, comments=True)
    if arguments[:2] == ["python", "tools/check.py"]:  # it would run this test recursively
        return
    arguments = arguments[2 if arguments[0] == "python" else 1 :]
    name, line = arguments[0], substitute_local_addresses(" ".join(arguments), ports)
    is_page = name == "view" or "--view" in arguments or (name, len(arguments)) == ("replay", 2)
    if name == "import":  # the manual exports its model with PyTorch, which the tests do not have
        ModelBuilder().add_dense(8, "Tanh").add_dense(2).save_model(arguments[1])
    if name in ("benchmark", "drive") or "ppo" in arguments:  # only parse what runs by the clock
        cli.get_command(None, name).make_context(name, arguments[1:])
    elif name == "doctor":
        assert "FIX robot 0" in run_fieldside(directory, line).stdout
    elif is_page or name in READY_MESSAGES:
        line += " --view-at 127.0.0.1:0" * is_page
        ready_text = READY_MESSAGES["--view" if is_page else name]
        process = exit_stack.enter_context(start_process(directory, line, ready_text))
        if name != "serve":
            process.send_signal(signal.SIGINT)
            assert process.wait(60) in (0, 130), process.read_output()
    else:
        cli(f"{line} {SHORTENING_OPTIONS.get(name, '')}".split(), standalone_mode=False)


def run_python(code):
    name = re.match(r"# (\w+\.py)\n", code)
    if name:
        Path(name[1]).write_text(code)
    exec(code, scope := {"__name__": "example"})
    for test in (value for key, value in scope.items() if key.startswith("test_")):
        test()


def apply_settings(text):
    Path("fieldside.toml").write_text(text)
    settings = load_settings(None)
    settings.get_wiring(BOARDS["pico"])
    renderer = CameraRenderer(settings.get_setup(), settings.get_camera(), CameraMount(0, 0, 0), 0)
    cv2.imwrite("pitch.png", renderer.render_image(Place(0.1, 0), {0: Place(-0.3, 0)}))
    if "interface" in text:  # the example's address is not local
        Path("fieldside.toml").unlink()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if CODE_BLOCK_PATTERN.search(page.read_text("utf-8"))],
    ids=lambda page: page.stem,
)
def test_documentation_examples_execute(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tables, "play_series", lambda factory, *_, **__: play_series(factory, 1))
    ports = {}
    with ExitStack() as exit_stack:
        for language, block in CODE_BLOCK_PATTERN.findall(page.read_text("utf-8")):
            text = textwrap.dedent(block)
            if language == "sh":
                for line in text.splitlines():
                    run_command(line, tmp_path, ports, exit_stack)
            else:
                (run_python if language == "python" else apply_settings)(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_markdown_links_resolve(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
