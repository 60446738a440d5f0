"""The wire formats, against packets encoded with the leagues' own schemas."""

import math
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2, text_format

from fieldside.host.league import messages
from fieldside.host.league.messages import MalformedPacketError, SslReferee, SslWrapper, VssCommand
from fieldside.host.league.referee_packets import (
    RefereeCommand,
    SslReader,
    VssReader,
    encode_placement,
    encode_vss,
)
from fieldside.host.league.vision_packets import decode_fira, decode_ssl, encode_ssl
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.world import FREE_BALL, HALT, KICK_OFF, PENALTY, PLACE, PLAY
from support import ROOT
from support.controller_harness import VSSS
from support.live_harness import encode_ssl_command

_TEAM = 'name: "" score: {} red_cards: 0 yellow_cards: 0 timeouts: 0 timeout_time: 0 goalkeeper: 0'
VECTORS = {
    "wheels": (
        messages.FiraPacket,
        "cmd { robot_commands { id: 1 yellowteam: true wheel_left: 10 wheel_right: -10 } }",
        "0a180a16080110013100000000000024403900000000000024c0",
    ),
    "teleport": (
        messages.FiraPacket,
        "replace { ball {} robots { position { x: -0.5 orientation: 90 } turnon: true } }",
        "121a0a0012160a1211000000000000e0bf2100000000008056403001",
    ),
    "environment": (
        messages.Environment,
        "step: 16 frame { ball { x: 0.25 } robots_blue { y: -0.5 orientation: 1.5 } } "
        "field { width: 1.3 length: 1.5 }",
        "0810121f0a0909000000000000d03f1a1219000000000000e0bf21000000000000f83f1a1209cdccccccccccf4"
        "3f11000000000000f83f",
    ),
    "foul": (
        VssCommand,
        "foul: FREE_BALL teamcolor: NONE foulQuadrant: QUADRANT_2 timestamp: 12.5 "
        "gameHalf: FIRST_HALF",
        "0803100218022100000000000029402801",
    ),
    "placement": (
        messages.VssPlacement,
        "world { teamColor: YELLOW robots { robot_id: 2 x: 0.5 orientation: 180 } }",
        "0a1808011214080211000000000000e03f210000000000806640",
    ),
    "detection": (
        SslWrapper,
        "detection { frame_number: 0 t_capture: 0 t_sent: 0 camera_id: 0 balls { confidence: 1 "
        "x: -850 y: 650 pixel_x: 0 pixel_y: 0 } robots_blue { confidence: 1 robot_id: 3 x: 100 "
        "y: -200 orientation: 1.5 pixel_x: 0 pixel_y: 0 } }",
        "0a53080011000000000000000019000000000000000020002a190d0000803f1d008054c42500802244350000"
        "00003d000000003a200d0000803f10031d0000c84225000048c32d0000c03f35000000003d00000000",
    ),
    "geometry": (
        SslWrapper,
        "geometry { field { field_length: 1500 field_width: 1300 goal_width: 400 goal_depth: 100 "
        "boundary_width: 100 } }",
        "120f0a0d08dc0b10940a18900320642864",
    ),
    "referee": (
        SslReferee,
        "packet_timestamp: 1 stage: NORMAL_FIRST_HALF stage_time_left: -1000000 command: "
        "FORCE_START command_counter: 7 command_timestamp: 1 "
        f"yellow {{ {_TEAM.format(0)} }} blue {{ {_TEAM.format(1)} }}",
        "0801100118ff887a2003280730013a0e0a00100018002800300038004000420e0a0010011800280030003800"
        "4000",
    ),
}
WIRE = {name: bytes.fromhex(vector[2]) for name, vector in VECTORS.items()}


def test_compiled_schemas_match_proto_files(tmp_path):
    """To rebuild them, in host/league/proto:

    python -m grpc_tools.protoc -I. -oschemas.binpb *.proto
    """
    directory = ROOT / "host/league/proto"
    names = sorted(path.name for path in directory.glob("*.proto"))
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-o{tmp_path / 'set'}", *names]
    subprocess.run(command, cwd=directory, check=True)
    read = descriptor_pb2.FileDescriptorSet.FromString
    assert read((tmp_path / "set").read_bytes()) == read(messages.SCHEMAS)


@pytest.mark.parametrize("name", VECTORS)
def test_vector_round_trip(name):
    message_type, text, _ = VECTORS[name]
    expected = text_format.Parse(text, message_type())
    assert message_type.FromString(WIRE[name]) == expected
    assert expected.SerializeToString() == WIRE[name]


def test_encoders_produce_reference_vectors():
    assert encode_vss(RefereeCommand(PLACE, FREE_BALL, None, (-1, 1), 1), 12.5) == WIRE["foul"]
    assert encode_placement(1, [(2, 0.5, 0, 180)]) == WIRE["placement"]
    frame_without_ball = DetectionFrame([], [[Detection(3, 0.1, -0.2, 1.5)], []])
    assert (
        encode_ssl(frame_without_ball, 9) == WIRE["detection"]
    )  # with every required zero written


def test_fira_decoding_handles_omitted_zeros_and_field_order():
    snapshot, field_m = decode_fira(WIRE["environment"])
    assert snapshot.robots == [[Detection(0, 0, -0.5, 1.5)], []]
    assert (snapshot.balls[0][1:3], field_m) == ((0.25, 0), (1.5, 1.3))
    assert decode_fira(b"\x08\x10\x12\x00").snapshot.balls == []
    assert decode_fira(b"\x08\x10\x12\x02\x0a\x00").snapshot.balls[0][1:3] == (0, 0)


def test_vss_vision_sentinel_ball_and_zero_timestamp_are_dropped():
    snapshot = decode_ssl(WIRE["detection"]).snapshot
    assert (snapshot.balls, snapshot.timestamp_s) == ([], None)
    assert snapshot.robots[0] == [Detection(3, 0.1, -0.2, 1.5)]


def test_ssl_decoding_handles_missing_fields_and_sorts_by_confidence():
    packet = SslWrapper.FromString(WIRE["detection"])
    frame = packet.detection
    frame.robots_yellow.append(frame.robots_blue[0])
    frame.robots_yellow[0].ClearField("robot_id")
    frame.robots_blue[0].ClearField("orientation")
    for confidence in (0.2, 0.9):
        frame.balls.add(confidence=confidence, x=1000 * confidence, y=0, pixel_x=0, pixel_y=0)
    snapshot = decode_ssl(packet.SerializeToString()).snapshot
    assert snapshot.robots[1] == [] and math.isnan(snapshot.robots[0][0].heading_rad)
    assert [ball.x_m for ball in snapshot.balls] == [0.9, 0.2]


def test_geometry_packets_decode_and_pitch_mismatch_is_reported_once(caplog):
    assert decode_ssl(WIRE["geometry"]) == (None, (1.5, 1.3))
    legacy = bytes.fromhex("120e0a0c080a10981118880e20643064")
    vision = VisionInput(VSSS.pitch, (None, None))
    for data in (WIRE["geometry"], legacy, legacy):
        vision.decode_packet("ssl", data)
    assert len(caplog.messages) == 1 and "2.2 x 1.8 m" in caplog.text


def test_only_game_on_decodes_to_play():
    states = [
        VssReader().decode_command(VssCommand(foul=n).SerializeToString(), 0).state
        for n in range(8)
    ]
    assert states == [HALT, PLACE, PLACE, PLACE, PLACE, HALT, PLAY, HALT]


def test_quadrants_are_numbered_anticlockwise():
    packets = (VssCommand(foul=3, foulQuadrant=n).SerializeToString() for n in range(1, 5))
    quadrants = [VssReader().decode_command(data, 0).quadrant for data in packets]
    assert quadrants == [(1, 1), (-1, 1), (-1, -1), (1, -1)]


def test_referee_readers_reject_other_protocol():
    with pytest.raises(MalformedPacketError):
        SslReader().decode_command(WIRE["foul"], 0)
    with pytest.raises(MalformedPacketError):
        VssReader().decode_command(encode_ssl_command("FORCE_START"), 0)


def test_ssl_command_sequence_maps_to_states_and_restarts():
    reader = SslReader()
    names = "PREPARE_PENALTY_YELLOW NORMAL_START STOP PREPARE_KICKOFF_BLUE FORCE_START GOAL_BLUE"
    assert [reader.decode_command(encode_ssl_command(name), 0)[:3] for name in names.split()] == [
        (PLACE, PENALTY, 1),
        (PLAY, 0, 1),
        (HALT, 0, None),
        (PLACE, KICK_OFF, 0),
        (PLAY, 0, None),
        (HALT, 0, 0),
    ]


def test_second_game_controller_is_ignored_until_timeout():
    reader = SslReader()
    assert reader.decode_command(encode_ssl_command("HALT", source_identifier=b"a"), 0)
    assert (
        reader.decode_command(encode_ssl_command("FORCE_START", source_identifier=b"b"), 1) is None
    )
    assert (
        reader.decode_command(encode_ssl_command("FORCE_START", source_identifier=b"b"), 3).state
        == PLAY
    )
