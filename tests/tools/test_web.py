"""The page, in headless Chromium."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from fieldside.host.config.pitches import PITCHES
from fieldside.host.config.settings import load_settings
from fieldside.host.errors import FieldsideError
from fieldside.host.geometry import Place
from fieldside.host.placements import get_default_poses
from fieldside.host.specs import CameraSpec
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team_file import read_team_file, serialise_team
from fieldside.robot.world import KICK_OFF
from fieldside.sim.sensors.image_renderer import CameraMount, CameraRenderer
from fieldside.tools.web.views.sandbox_view import SandboxView
from support.boards.emulated_board import wait_until
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import VSSS
from support.processes import find_free_ports, start_process

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
SCREENSHOTS = os.environ.get("FIELDSIDE_SCREENSHOTS")  # the directory to save them in
VIEW_ON_FREE_PORT = "--view-at 127.0.0.1:0"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def get_page_url(process):
    return re.search(r"The page is at (\S+)", process.read_output())[1]


@contextmanager
def open_page(browser, directory, line):
    with start_process(directory, f"{line} {VIEW_ON_FREE_PORT}", "The page is at") as process:
        page, errors, worlds = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
        page.on("pageerror", errors.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("data:", get_page_url(process))) or errors.append(request)
            ),
        )
        page.on(
            "websocket",
            lambda websocket: websocket.on(
                "framereceived", lambda text: record_world(json.loads(text))
            ),
        )

        def record_world(message):
            if message["type"] == "state":
                worlds.append(message["payload"]["world"])

        page.worlds = worlds
        page.goto(get_page_url(process))
        yield page, process
        page.close()
        assert not errors


def check_layouts(page, name):
    """Assert that the page fits a phone and a laptop, and save screenshots if enabled."""
    for size, (width, height) in {"phone": (390, 844), "laptop": (1366, 768)}.items():
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if SCREENSHOTS:
            page.wait_for_timeout(700)
            page.screenshot(path=Path(SCREENSHOTS, f"{name}-{size}.png"))


def wait_for_robots(page, is_moving):
    """Wait until ten consecutive states agree with `is_moving`."""

    def has_expected_motion():
        page.wait_for_timeout(50)
        recent = [world["blue"] for world in page.worlds[-10:]]
        speeds = [
            max((abs(robot["vx_m_s"]) + abs(robot["vy_m_s"]) for robot in robots), default=0)
            for robots in recent
        ]
        return len(speeds) == 10 and all((speed > 0.15) == is_moving for speed in speeds)

    wait_until(has_expected_motion, 60)


def test_live_view_halts_match_and_reports_lost_connection(browser, tmp_path):
    name = "<b>ours.json"
    (tmp_path / name).write_text(serialise_team(resolve_team("champion", VSSS)))
    with open_page(browser, tmp_path, f"match {name} positional") as (page, host):
        wait_for_robots(page, is_moving=True)
        expect(page.locator("#blue-name")).to_have_text(name)
        page.get_by_role("button", name="blue 1").click()
        expect(page.locator("#legend")).to_contain_text("blue 1")
        expect(page.locator("meter")).to_have_count(6)
        check_layouts(page, "live")
        page.click("#halt")
        wait_for_robots(page, is_moving=False)
        page.get_by_role("button", name="Change ends").click()
        wait_until(lambda: page.wait_for_timeout(50) or not page.worlds[-1]["blue_attacks_plus_x"])
        page.get_by_role("button", name="Yellow", exact=True).click()
        expect(page.locator("#score")).to_have_text(re.compile(": [1-9]"))
        expect(page.locator("#status")).to_contain_text("HALT")
        page.get_by_role("button", name="Start").click()
        wait_for_robots(page, is_moving=True)
        page.keyboard.press("Space")  # with Start still in focus
        wait_for_robots(page, is_moving=False)

        host.send_signal(signal.SIGSTOP)
        expect(page.locator("#lost")).to_be_visible()
        check_layouts(page, "lost")
        host.send_signal(signal.SIGCONT)
        expect(page.locator("#lost")).to_be_hidden()
        children = psutil.Process(host.pid).children()
        host.kill()
        expect(page.locator("#lost")).to_be_visible()
        wait_until(
            lambda: not any(child.is_running() and child.status() != "zombie" for child in children)
        )


def test_halt_button_stops_radio_robots(browser, tmp_path):
    vision, referee, radio = find_free_ports(3)
    address_options = f"--vision ssl://127.0.0.1:{vision} --radio socket://127.0.0.1:{radio}"
    serve = f"serve --blue radio --yellow idle --placing-seconds 0 {address_options} --referee vss://127.0.0.1:{referee}"
    with (
        open_page(browser, tmp_path, serve) as (server_page, server),
        open_page(
            browser,
            server.wait_for_output("Listening") or tmp_path,
            f"play {address_options} --learn t.json",
        ) as (
            page,
            host,
        ),
    ):
        expect(page.locator("#robot-rows")).to_contain_text("ok")
        page.get_by_role("button", name="Start").click()
        wait_for_robots(server_page, is_moving=True)
        page.click("#halt")
        wait_for_robots(server_page, is_moving=False)
        page.get_by_label("Keep blue 2 in goal").click()
        expect(page.get_by_label("Keep blue 2 in goal")).to_have_attribute("aria-pressed", "true")
        page.get_by_label("Bench blue 0").click()
        expect(page.locator("#robot-rows")).to_contain_text("benched")
        for tag, notice in (("9", "has tag 9"), ("1", "has tag 1")):
            page.get_by_label("Tag of blue 1", exact=True).fill(tag)
            page.get_by_label("Set the tag of blue 1").click()
            expect(page.locator("#notice")).to_contain_text(notice)
        expect(page.locator("#robot-rows")).to_contain_text("substitute, press g")
        check_layouts(page, "substitution")
        page.get_by_label("Bench blue 0").click()
        expect(page.locator("#notice")).to_contain_text("comes on")
        page.get_by_role("button", name="Start").click()
        wait_for_robots(server_page, is_moving=True)
        for child in psutil.Process(host.pid).children():
            child.kill()
        server_page.worlds.clear()
        wait_for_robots(server_page, is_moving=True)
        server_page.click("#halt")
        wait_for_robots(server_page, is_moving=False)
        assert host.poll() is None


def wait_for_driven_robot(page, is_moving):
    """Wait until blue 0 agrees with `is_moving` in five new, consecutive states of play."""
    page.worlds.clear()

    def has_expected_motion():
        page.wait_for_timeout(30)
        robots = [world["blue"][0] for world in page.worlds[-5:] if world["state"] == "play"]
        speeds_m_s = [abs(robot["vx_m_s"]) + abs(robot["vy_m_s"]) for robot in robots]
        return [speed_m_s > 0.05 for speed_m_s in speeds_m_s] == [is_moving] * 5

    wait_until(has_expected_motion, 60)


# Headless Chromium never hides a tab by itself. A link that drops silently sends no close frame.
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""
DROP_MESSAGES = "() => { WebSocket.prototype.send = () => {}; }"
SET_STICK = "(axes) => { navigator.getGamepads = () => [null, { axes, buttons: [] }]; }"


def test_human_drives_robot_only_while_control_is_held(browser, tmp_path):
    (tmp_path / "fieldside.toml").write_text("[pitch]\nrobots_per_side = 1")
    with open_page(browser, tmp_path, "match human idle") as (page, _):

        def drive_in_circle():
            page.keyboard.down("ArrowLeft")
            page.keyboard.down("w")
            wait_for_driven_robot(page, is_moving=True)

        expect(page.get_by_role("button", name="Drive 0")).to_have_attribute("aria-pressed", "true")
        wait_for_driven_robot(page, is_moving=False)
        drive_in_circle()
        page.keyboard.up("w")
        page.keyboard.up("ArrowLeft")
        wait_for_driven_robot(page, is_moving=False)
        page.evaluate(SET_STICK, [-1, 1])
        wait_for_driven_robot(page, is_moving=True)
        page.keyboard.down("ArrowLeft")
        page.keyboard.down("s")
        page.evaluate(SET_HIDDEN, True)
        wait_for_driven_robot(page, is_moving=False)
        page.evaluate(SET_STICK, [0.1, -0.1])
        page.evaluate(SET_HIDDEN, False)
        drive_in_circle()
        page.evaluate(DROP_MESSAGES)
        wait_for_driven_robot(page, is_moving=False)
        check_layouts(page, "human")


def test_training_view_shows_curve_and_match(browser, tmp_path):
    with open_page(browser, tmp_path, "train --seconds 5 --jobs 1") as (page, _):
        expect(page.locator("#curve")).to_be_visible()
        wait_for_robots(page, is_moving=True)
        check_layouts(page, "train")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recording")
    run_fieldside(
        directory, "match champion rule --matches 2 --seconds 20 --record m.mcap", check=True
    )
    return directory / "m.mcap"


def test_replay_view_playback_controls(browser, tmp_path, recording):
    with open_page(browser, tmp_path, f"replay {recording}") as (page, _):
        clock = page.locator("#clock")
        expect(clock).to_have_text("0:00.0")
        page.locator("#scrub").fill("1000")
        expect(clock).to_have_text("0:25.0")
        for _ in range(4):
            page.get_by_label("Step back").click()
        expect(clock).to_have_text("0:24.9")
        page.get_by_role("button", name="blue 2").click()
        check_layouts(page, "replay")
        page.locator("#goal-list button").first.click()
        expect(page.locator("#score")).to_have_text("0 : 0")
        expect(page.locator("#score")).not_to_have_text("0 : 0")
        page.keyboard.press("Space")
        expect(page.locator("#play")).to_have_text("Play")


def test_replay_exports_gif_and_png(tmp_path, recording):
    run_fieldside(tmp_path, f"replay {recording} --out a.gif --at 1 --seconds 1", check=True)
    run_fieldside(tmp_path, f"replay {recording} --out a.png --at 1", check=True)
    assert Image.open(tmp_path / "a.gif").n_frames == 20
    assert (61, 139, 255) in {
        colour for _, colour in Image.open(tmp_path / "a.png").getcolors(1 << 20)
    }
    assert_rejected(run_fieldside(tmp_path, f"replay {recording} --out a.png --at 99"), "ends at")


def test_sandbox_edits_runs_and_saves_scene(browser, tmp_path):
    (tmp_path / "other.json").write_text(serialise_team(resolve_team("rule", VSSS)))
    (tmp_path / "fieldside.toml").write_text("[link]\nloss = 0.02  # measured\n")
    with open_page(browser, tmp_path, "view --against idle") as (page, _):
        expect(page.locator("#legend")).to_be_visible()
        box = page.locator("#pitch").bounding_box()
        x, y, px_per_m = (
            box["x"] + box["width"] / 2,
            box["y"] + box["height"] / 2,
            box["height"] / 1.32,
        )
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 0.3 * px_per_m, y - 0.2 * px_per_m, steps=3)
        page.mouse.up()
        check_layouts(page, "sandbox")
        page.wait_for_timeout(500)
        before = page.locator("#pitch").screenshot()
        page.locator("[name=opponent_strength]").fill("500")
        wait_until(lambda: page.locator("#pitch").screenshot() != before)
        page.click("#run")
        expect(page.locator("#score")).to_have_text("1 : 0")
        for name, button, notice in [
            ("../up", "#save-team", "no directory"),
            ("other", "#save-team", "contains another team"),
            ("mine", "#save-team", "Saved mine.json"),
            ("mine", "#save-scene", "Saved test_mine.py"),
            ("mine", "#save-scene", "exists"),
        ]:
            page.fill("#file", name)
            page.click(button)
            expect(page.locator("#notice")).to_contain_text(notice)
        page.reload()
        expect(page.locator("[name=opponent_strength]")).to_have_value("500")
        expect(page.locator("#file")).to_have_value("mine")
        page.click("#save-team")
        expect(page.locator("#notice")).to_contain_text("Saved mine.json")
        edit_kick_off_placement(page)
    setup = load_settings(tmp_path / "fieldside.toml").get_setup()
    assert setup.placements.kick_off.defending[2] == pytest.approx((-0.3, 0.3, -90), rel=0.02)
    assert "# measured" in (tmp_path / "fieldside.toml").read_text()
    assert read_team_file(tmp_path / "mine.json").gains["opponent_strength"] == 500
    assert re.search(
        r"ball=Place\(x_m=0.(3|29)\d*, y_m=0.(2|19)", (tmp_path / "test_mine.py").read_text()
    )
    subprocess.run([sys.executable, "-m", "pytest", "-q", "test_mine.py"], cwd=tmp_path, check=True)


def drag_on_pitch(page, start_m, end_m):
    box = page.locator("#pitch").bounding_box()
    px_per_m = min(box["width"] / 1.72, box["height"] / 1.32)
    for (x_m, y_m), press in ((start_m, page.mouse.down), (end_m, page.mouse.up)):
        page.mouse.move(
            box["x"] + box["width"] / 2 + x_m * px_per_m,
            box["y"] + box["height"] / 2 - y_m * px_per_m,
        )
        press()


def edit_kick_off_placement(page):
    page.select_option("#restart", "kick_off")
    page.select_option("#restart-side", "defending")
    expect(page.locator("#status")).to_have_text("KICK OFF, DEFENDING")
    expect(page.locator("#violation")).to_have_text("Legal.")
    drag_on_pitch(page, get_default_poses(VSSS, KICK_OFF, False)[2][:2], (0.3, 0.3))
    expect(page.locator("#violation")).to_contain_text("robot 2 is in the opponents' half")
    expect(page.locator("#save-placement")).to_be_disabled()
    check_layouts(page, "placement")
    drag_on_pitch(page, (0.3, 0.3), (-0.3, 0.3))
    drag_on_pitch(page, (-0.22, 0.3), (-0.3, 0.1))
    page.click("#save-placement")
    expect(page.locator("#notice")).to_contain_text("Saved [placements.kick_off] defending")


def test_sandbox_saves_no_placement_that_breaks_settings(tmp_path):
    path, setup = tmp_path / "fieldside.toml", PITCHES["vsss-5v5"]
    view = SandboxView(("rule", "idle"), resolve_team("rule", setup), "idle", path)
    payload = {"restart": "penalty", "side": "attacking", "is_default": False}
    robots = view.handle_request("placement", payload)["blue"]
    with pytest.raises(FieldsideError, match='name = "vsss-5v5"'):
        view.handle_request("save_placement", payload | {"robots": robots})
    with pytest.raises(FieldsideError, match="robots 0 and 1 are within"):
        view.handle_request("save_placement", payload | {"robots": robots[:1] * 5})
    assert not path.exists()


def test_sandbox_save_keeps_previously_saved_gains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    team = resolve_team("rule", VSSS)
    Path("mine.json").write_text(serialise_team(team))
    sandbox = SandboxView(("mine.json", "rule"), team, team)
    edits = {name: team.gains[name] + 1 for name in ("opponent_strength", "ball_strength")}
    for name, value in edits.items():
        sandbox.handle_request("save_team", {"name": "mine", "gains": {name: value}})
    assert read_team_file(Path("mine.json")).gains == team.gains | edits

    original = {"ball_strength": team.gains["ball_strength"]}
    world = sandbox.latest_messages["hello"]["world"]
    sandbox.handle_request("save_scene", {"name": "scene", "gains": original, "world": world})
    assert repr(original)[1:-1] in Path("test_scene.py").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ball": {"x_m": 2.5, "y_m": 0}}, "x_m must be from -2 to 2, got 2.5"),
        ({"ball": {"x_m": 0, "y_m": np.nan}}, "y_m must be from -2 to 2, got nan"),
        ({"ball": None}, "must have a ball"),
        ({"blue": [{"x_m": 0, "y_m": 0}] * 6}, "at most 5 robots, got 6"),
    ],
)
def test_sandbox_rejects_invalid_scene(changes, message):
    team = resolve_team("rule", VSSS)
    sandbox = SandboxView(("rule", "rule"), team, team)
    world = sandbox.latest_messages["hello"]["world"] | changes
    with pytest.raises(FieldsideError, match=message):
        sandbox.handle_request("run", {"gains": {}, "world": world})


def test_camera_view_saves_clicked_corners_and_colours(browser, tmp_path):
    image = CameraRenderer(VSSS, CameraSpec(), CameraMount()).render_image(
        Place(0.1, 0.1), {1: Place(-0.3, 0.2)}
    )
    cv2.circle(image, (100, 360), 10, (25, 105, 245), -1)
    cv2.imwrite(str(tmp_path / "pitch.png"), image)
    with open_page(browser, tmp_path, "track pitch.png") as (page, _):
        canvas = page.locator("#camera-image")
        expect(canvas).to_be_visible()
        check_layouts(page, "camera")
        scale = canvas.bounding_box()["width"] / 1280
        clicks = {
            "Click corners": [(320, 103), (960, 63), (1005, 653), (310, 662)],
            "Sample ball": [(100, 360)],
        }
        for (button, points), key in zip(
            clicks.items(), ("corners_px", "ball_colour"), strict=True
        ):
            page.get_by_role("button", name=button).click()
            for x, y in points:
                canvas.click(position={"x": x * scale, "y": y * scale})
            expect(page.locator("#camera-note")).to_contain_text(f"Saved {key}")
    spec = load_settings(tmp_path / "fieldside.toml").get_camera()
    assert spec.corners_px[1] == pytest.approx((960, 63), abs=3)
    assert spec.ball_colour == "#f56919"


def test_corner_prompts_advance_on_still_image_and_order_is_validated(browser, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((720, 1280, 3), np.uint8))
    corners_px = np.array([(300, 60), (990, 60), (990, 660), (300, 660)])
    with open_page(browser, tmp_path, "track blank.png") as (page, _):
        canvas, note = page.locator("#camera-image"), page.locator("#camera-note")
        expect(canvas).to_be_visible()
        scale = canvas.bounding_box()["width"] / 1280
        for order, expected in (([1, 2, 3, 0], "Not saved"), ([0, 3, 2, 1], "Saved corners_px")):
            assert not (tmp_path / "fieldside.toml").exists()
            page.get_by_role("button", name="Click corners").click()
            prompts = ("(-x, +y)", "(+x, +y)", "(+x, -y)", "(-x, -y)")
            for (x, y), prompt in zip(corners_px[order].tolist(), prompts, strict=True):
                expect(note).to_contain_text(f"corner at {prompt}")
                canvas.click(position={"x": x * scale, "y": y * scale})
            expect(note).to_contain_text(expected)
    saved_px = load_settings(tmp_path / "fieldside.toml").get_camera().corners_px
    assert np.array(saved_px) == pytest.approx(corners_px, abs=4)


def get_http_status(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    if path.startswith("/socket"):
        headers |= {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        headers["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def test_cross_origin_requests_are_rejected(tmp_path, recording):
    with start_process(
        tmp_path, f"replay {recording} {VIEW_ON_FREE_PORT}", "The page is at"
    ) as process:
        port = urlsplit(get_page_url(process)).port
        own_origin, rebound_host = f"http://127.0.0.1:{port}", f"evil.example:{port}"
        assert get_http_status(port, "/socket", Origin=own_origin) == 101
        assert get_http_status(port, "/socket", Origin="http://evil.example") == 403
        assert get_http_status(port, "/socket") == 403
        assert (
            get_http_status(port, "/socket", Host=rebound_host, Origin=f"http://{rebound_host}")
            == 403
        )
        assert get_http_status(port, "/", Host=rebound_host) == 403
        assert get_http_status(port, "/../server.py") == 404


def test_non_loopback_endpoint_requires_token(monkeypatch):
    from fieldside.tools.web import access_control, server
    from fieldside.tools.web.backend import Backend

    class WildcardSocket(socket.socket):  # the test itself stays on loopback
        def getsockname(self):
            return "0.0.0.0", super().getsockname()[1]

    listener = WildcardSocket(fileno=socket.create_server(("127.0.0.1", 0)).detach())
    monkeypatch.setattr(access_control.socket, "create_server", lambda _: listener)
    endpoint, should_stop = access_control.open_endpoint("0.0.0.0:0"), threading.Event()
    port, query = urlsplit(endpoint.url).port, urlsplit(endpoint.url).query
    threading.Thread(
        target=server.serve_page,
        args=(endpoint, Backend(VSSS, []), should_stop.is_set),
        daemon=True,
    ).start()
    origin = {"Origin": f"http://127.0.0.1:{port}"}
    assert [get_http_status(port, path, **origin) for path in ("/", "/socket", "/?token=x")] == [
        403
    ] * 3
    assert get_http_status(port, f"/?{query}") == 200
    assert (
        get_http_status(port, "/socket", Cookie=f"fieldside-{port}={endpoint.token}", **origin)
        == 101
    )
    should_stop.set()
