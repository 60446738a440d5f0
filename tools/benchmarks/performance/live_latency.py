"""A real `fieldside play` process, learning and recording, timed from outside over loopback."""

import asyncio
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from ....host.config.pitches import PITCHES
from ....host.errors import FieldsideError
from ....host.league.vision_packets import encode_ssl
from ....host.tracking.detections import DetectionFrame
from ....sim.match.match import Match
from ....sim.match.match_factory import MatchFactory
from ....sim.sensors.camera_model import build_detection_frame
from ...terminal.tables import print_row

_PITCH = "vsss-5v5"
_FRAME_COUNT = 2400
_PERIOD_S = 0.0125
_HOUR_FRAMES = 144_000
_SO_TIMESTAMP = 29  # on Linux
_TIMEVAL = struct.Struct("ll")
# A link fast enough that no frame is delayed by the rate limiter.
_SETTINGS = "[radio]\nbaud = 1000000\nturnaround_ms = 0\nteam_number = 1\n"


def _find_free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _simulate_detections(frame_count: int) -> Iterator[DetectionFrame]:
    match = Match(MatchFactory(PITCHES[_PITCH], "rule", "positional", frame_count), 1)
    match.run_ticks(2)
    for _ in range(frame_count):
        match.run_ticks(1)
        yield build_detection_frame(match.state.sides[0].link.detection_buffer)


@contextmanager
def _start_play_process(
    vision_port: int, radio: str, *options: str
) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "fieldside.tools.cli", "play", "champion", "--start"]
    command += ["--pitch", _PITCH, "--vision", f"ssl://127.0.0.1:{vision_port}", "--radio", radio]
    command += ["--learn", "team.json", "--record", "match.mcap", *options]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "fieldside.toml").write_text(_SETTINGS)
        devnull = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=directory, stdin=devnull, stderr=devnull) as host:
            try:
                yield host
            finally:
                host.terminate()


@contextmanager
def _connect_two_pages(port: int) -> Iterator[None]:
    """Connect one page that reads every message, and one that never reads."""

    async def read_messages() -> None:
        origin = f"http://127.0.0.1:{port}"
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{origin}/socket", origin=origin) as page,
            session.ws_connect(f"{origin}/socket", origin=origin),
        ):
            open_event.set()
            while not stop_event.is_set():
                await page.receive()

    open_event, stop_event = threading.Event(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=(read_messages(),))
    thread.start()
    try:
        if not open_event.wait(10):
            raise FieldsideError("the page did not open")
        yield
    finally:
        stop_event.set()
        thread.join()


def _receive_timestamp_s(radio: socket.socket) -> float:
    """Return the next packet's kernel timestamp, which excludes this process's scheduling delay."""
    _, [(_, _, timeval)], _, _ = radio.recvmsg(1 << 16, socket.CMSG_SPACE(_TIMEVAL.size))
    seconds, microseconds = _TIMEVAL.unpack(timeval)
    return float(seconds + microseconds / 1e6)


def _measure_delays_ms(with_pages: bool) -> Sequence[float]:
    page_port = _find_free_port()
    options = ("--view-at", f"127.0.0.1:{page_port}") if with_pages else ()
    packets = [
        encode_ssl(frame, index) for index, frame in enumerate(_simulate_detections(_FRAME_COUNT))
    ]
    port, delays_ms = _find_free_port(), []
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as camera,
        _start_play_process(port, f"socket://127.0.0.1:{listener.getsockname()[1]}", *options),
        listener.accept()[0] as radio,
        ExitStack() as pages,
    ):
        radio.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        time.sleep(3)  # for the initial status polls, and for the page's server to start
        if with_pages:
            pages.enter_context(_connect_two_pages(page_port))
        for packet in packets:
            time.sleep(_PERIOD_S)
            radio.setblocking(False)
            with suppress(BlockingIOError):
                radio.recv(1 << 16)
            radio.settimeout(5)
            sent_s = time.time()
            camera.sendto(packet, ("127.0.0.1", port))
            delays_ms.append(1000 * (_receive_timestamp_s(radio) - sent_s))
    return delays_ms[10:]


def _measure_memory_mb() -> Iterator[float]:
    """Yield the host's memory after each ten minutes of an hour's play, run in lockstep."""
    port = _find_free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as simulator:
        simulator.bind(("127.0.0.1", 0))
        simulator.settimeout(5)
        with _start_play_process(port, f"fira://127.0.0.1:{simulator.getsockname()[1]}") as host:
            time.sleep(3)
            for index, frame in enumerate(_simulate_detections(_HOUR_FRAMES), 1):
                simulator.sendto(encode_ssl(frame, index), ("127.0.0.1", port))
                simulator.recv(1 << 16)
                if index % (_HOUR_FRAMES // 6) == 0:
                    yield psutil.Process(host.pid).memory_info().rss / 1e6


def run_benchmark() -> None:
    """Print the latency percentiles and the memory growth."""
    if sys.platform != "linux":
        print("The live benchmark runs only on Linux.")
        return
    print_row("packet to frame, ms", "median", "99th", "worst")
    for name, with_pages in ((_PITCH, False), ("with two pages", True)):
        percentiles = np.percentile(_measure_delays_ms(with_pages), (50, 99, 100))
        print_row(f"  {name}", *(f"{ms:.2f}" for ms in percentiles))
    print("MB after each ten minutes:", *(f"{mb:.1f}" for mb in _measure_memory_mb()))
