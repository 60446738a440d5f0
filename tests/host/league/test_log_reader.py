import gzip
import json
import struct
import tracemalloc

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.league.log_reader import read_log
from fieldside.host.league.messages import Environment
from fieldside.host.league.vision_packets import encode_ssl
from fieldside.host.tracking.detections import Detection, DetectionFrame
from support.cli import assert_rejected, run_fieldside

SSL_HEADER = b"SSL_LOG_FILE\0\0\0\1"


def pack_record(time, kind, data, size=None):
    return struct.pack(">qii", time, kind, len(data) if size is None else size) + data


def build_ssl_packet(frame):
    robots = ([Detection(9, 0.1, 0.2, 4.0)], [])
    return encode_ssl(DetectionFrame([Detection(0, frame / 100, 0)], robots), frame)


def build_fira_packet(frame):
    world = {"ball": {"x": frame / 100}, "robots_blue": [{"robot_id": 9, "x": 0.1, "y": 0.2}]}
    world["robots_blue"][0]["orientation"] = 4.0
    return Environment(step=20 * frame, frame=world).SerializeToString()


SSL_LOG = (
    SSL_HEADER
    + pack_record(0, 0, b"")
    + pack_record(0, 3, b"referee")
    + pack_record(0, 4, b"\xff\xff")
    + b"".join(pack_record(n * 20_000_000, (2, 4)[n % 2], build_ssl_packet(n)) for n in range(50))
    + pack_record(0, 6, b"\0" * 70_000 + b"INDEXED")
)
LOGS = {
    "match.log": SSL_LOG,
    "MATCH.LOG.GZ": gzip.compress(SSL_LOG),
    "cut.log": SSL_LOG[: -70_007 - 16] + pack_record(0, 4, b"half", 90),
    "vsss.log": pack_record(0, 0, b"", -1)
    + b"".join(pack_record(20 * n, 1, build_fira_packet(n)) for n in range(50)),
    "vsss-camera.log": b"".join(pack_record(20 * n, 1, build_ssl_packet(n)) for n in range(50)),
}


@pytest.mark.parametrize("name", LOGS)
def test_track_reads_each_log_format(tmp_path, name):
    (tmp_path / name).write_bytes(LOGS[name])
    lines = run_fieldside(tmp_path, "track --json", name).stdout.splitlines()
    last = json.loads(lines[-1])
    assert (len(lines), last["t"]) == (50, pytest.approx(0.98, abs=0.05))
    assert last["ball"] == pytest.approx({"x": 0.49, "y": 0, "vx": 0.5, "vy": 0}, abs=0.03)
    assert last["blue"] == [{"id": 9, "x": 0.1, "y": 0.2, "heading": -2.2832}]
    assert last["yellow"] == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SSL_HEADER + pack_record(0, 4, b"", 2**31 - 1), "claims a record of 2147483647 bytes"),
        (SSL_HEADER + pack_record(0, 4, b"", -5), "claims a record of -5 bytes"),
        (b"SSL_LOG_FILE\0\0\0\7", "unknown version 7"),
        (b"time,x,y\n1.0,2.0,3.0\n", "is not a valid SSL log"),
        (b"", "holds no vision"),
    ],
)
def test_invalid_log_is_rejected(tmp_path, data, cause):
    (tmp_path / "bad.log").write_bytes(data)
    assert_rejected(run_fieldside(tmp_path, "track bad.log"), cause)


def test_long_log_streams_in_constant_memory(tmp_path):
    """Ten minutes at 60 Hz is a typical size."""
    path = tmp_path / "long.log.gz"
    path.write_bytes(
        gzip.compress(SSL_HEADER + pack_record(0, 4, build_ssl_packet(1)) * 360_000, 1)
    )
    tracemalloc.start()
    count = sum(1 for _ in read_log(path))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 360_000 and peak_bytes < 1e6


def test_corrupt_gzip_raises_error(tmp_path):
    (tmp_path / "bad.gz").write_bytes(b"not gzip at all")
    with pytest.raises(FieldsideError, match="is corrupt"):
        list(read_log(tmp_path / "bad.gz"))
