"""Runs every parser on seeded mutations. Each must accept some, reject some and never crash."""

import gzip
import math
import struct
from contextlib import suppress
from functools import partial

import pytest

from fieldside.host.config.settings import load_settings
from fieldside.host.errors import FieldsideError
from fieldside.host.geometry import Place
from fieldside.host.league.messages import FiraPacket, MalformedPacketError, VssCommand
from fieldside.host.league.referee_packets import encode_placement
from fieldside.host.league.udp import VISION_DEFAULTS, parse_address
from fieldside.host.league.vision_packets import encode_ssl
from fieldside.host.live.status import build_session_world, format_status_line
from fieldside.host.recording.replay_check import check_recording
from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.host.vision.sources import read_snapshots
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.protocol.frame import STATUS, finalise_frame
from fieldside.sim.evaluation.skill_trials import run_and_check_bounds
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.sensors.camera_model import build_detection_frame
from fieldside.sim.server.fira_commands import FiraCommandReceiver
from fieldside.sim.server.fira_vision import encode_environment
from fieldside.sim.server.vss_referee import RefereeStateMachine
from support.cli import run_fieldside
from support.controller_harness import SEED, VSSS, create_header
from support.live_harness import LiveHarness, encode_ssl_command, generate_mutations
from support.runtimes.frame_sequences import create_random_policy_team


@pytest.fixture(scope="module")
def packets():
    match, packets_by_protocol = (
        Match(MatchFactory(VSSS, "rule", "rule"), 0),
        {"ssl": [], "fira": []},
    )
    for frame in range(40):
        match.run_ticks(25)
        packets_by_protocol["ssl"].append(
            encode_ssl(build_detection_frame(match.state.sides[0].link.detection_buffer), frame)
        )
        packets_by_protocol["fira"].append(encode_environment(match.state, VSSS.pitch))
    return packets_by_protocol


@pytest.mark.parametrize("protocol", ["ssl", "fira"])
def test_vision_parsers_handle_mutated_packets(packets, protocol):
    pitch = LiveHarness()
    pitch.camera = "off"
    for data in generate_mutations(packets[protocol], 6000):
        if snapshot := pitch.vision.decode_packet(protocol, data):
            pitch.session.handle_frame(snapshot, pitch.now_s)
            assert math.isfinite((build_session_world(pitch.session)["ball"] or {"x_m": 0})["x_m"])
        pitch.run_for_ms(3)
    assert pitch.vision.malformed_count > 1000 and pitch.session.frame_count > 500


@pytest.mark.parametrize("referee", ["vss", "ssl"])
def test_referee_and_status_parsers_handle_mutations(referee):
    pitch = LiveHarness(referee=referee)
    samples = [encode_ssl_command(command, (command, 2)) for command in range(18)]
    samples += [
        VssCommand(foul=n, teamcolor=n % 3, gameHalf=n % 6).SerializeToString() for n in range(8)
    ]
    for data in generate_mutations(samples, 4000):
        pitch.session.handle_referee_packet(pitch.reader, data, pitch.now_s)
        reply = bytearray(data[:27].ljust(27))
        finalise_frame(reply, 0, STATUS, create_header(timestamp_ms=len(data) << 8), SEED)
        pitch.radio.uplink.append((0, data + reply))
        pitch.run_for_ms(5)
        assert format_status_line(pitch.session, 50, pitch.now_s)
    assert pitch.session.malformed_command_count > 1000


def test_server_handles_mutated_commands_and_placements():
    match = Match(MatchFactory(VSSS, "idle", "idle", 20), 0, has_external_referee=True)
    teams, referee_machine = (
        FiraCommandReceiver([0, 1], VSSS.pitch, 0.02),
        RefereeStateMachine(match, 0.1, False, len),
    )
    robot = {"position": {"x": 0.3, "y": 0.2, "orientation": 9}, "turnon": True}
    fira_packet = FiraPacket(
        cmd={"robot_commands": [{"id": 1, "wheel_left": 30, "wheel_right": -9}]},
        replace={"ball": {"x": 0.1, "vx": 1, "vy": 1}, "robots": [robot]},
    )
    samples = [fira_packet.SerializeToString(), encode_placement(1, [(1, 0.4, 0.3, 90)])]
    for index, data in enumerate(generate_mutations(samples, 4000)):
        with suppress(MalformedPacketError):
            referee_machine.handle_placement(data)
        with suppress(MalformedPacketError):
            teams.handle_packet(data, match)
        if index % 10 == 0:
            match.run_ticks(1, teams.replace_motor_commands)
            referee_machine.update()
    for slot in match.factory.robots:
        if not match.state.bodies.slots[slot].present:  # a mutation has cleared `turnon`
            match.restore_robot(slot)
            match.set_poses({slot: Place(slot / 10 - 0.4, -0.5)})
    match.state.has_external_referee = 0
    match.start_play()
    assert run_and_check_bounds(match, VSSS)


def count_rejections(parse, sample, mutation_count):
    """Assert that `parse` accepts `sample`, and return how many of its mutations it rejects."""
    parse(sample)
    rejected_count = 0
    for data in generate_mutations([sample], mutation_count):
        try:
            parse(data)
        except FieldsideError:
            rejected_count += 1
    return rejected_count


def track_file(path, data):
    path.write_bytes(data)
    vision = VisionInput(VSSS.pitch, (None, None))
    for arrival_s, frame in read_snapshots(path, vision):
        vision.track_frame(frame, arrival_s)


@pytest.mark.parametrize(
    ("name", "protocol"), [("ssl.log", "ssl"), ("ssl.log.gz", "ssl"), ("vsss.log", "fira")]
)
def test_log_reader_handles_mutations(packets, tmp_path, name, protocol):
    header, record_type = (b"SSL_LOG_FILE\0\0\0\1", 4) if protocol == "ssl" else (b"", 1)
    records = [
        struct.pack(">qii", 5, record_type, len(data)) + data for data in packets[protocol][:5]
    ]
    log = header + b"".join(records)
    sample = gzip.compress(log, mtime=0) if name.endswith(".gz") else log
    assert 25 < count_rejections(partial(track_file, tmp_path / name), sample, 400) < 400


def test_recording_reader_handles_mutations(tmp_path):
    run_fieldside(tmp_path, "match rule idle --matches 1 --seconds 1 --record r", check=True)
    path = tmp_path / "r"

    def read_and_replay(data):
        track_file(path, data)
        check_recording(path)

    assert 25 < count_rejections(read_and_replay, path.read_bytes()[:40_000], 400) < 375


def test_settings_parser_handles_mutations(tmp_path):
    path = tmp_path / "fieldside.toml"
    sample = b'[pitch]\nlength_m = 1.8\n[match]\nblue_tags = [1, 2]\ninterface = "127.0.0.1"\n'

    def read_settings(data):
        path.write_bytes(data)
        load_settings(path).get_setup()

    assert 150 < count_rejections(read_settings, sample, 300) < 300


def test_team_parser_handles_mutations(tmp_path):
    sample = serialise_team(create_random_policy_team(VSSS, "thesis")).encode()
    assert 150 < count_rejections(lambda data: parse_team(data, tmp_path), sample, 300) < 300


def test_port_parser_handles_mutations():
    def parse_port(data):
        parse_address(f"ssl://127.0.0.1:{data.hex()[:7]}", VISION_DEFAULTS)

    assert 50 < count_rejections(parse_port, bytes.fromhex("1006"), 300) < 275
