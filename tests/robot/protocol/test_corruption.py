"""Corrupted and out-of-range input. The compiled runs have bounds checks on."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.jit.compiler import Compiler
from fieldside.host.jit.records import convert_to_records
from fieldside.robot.protocol.frame import (
    FRAME_BYTES,
    MAX_FRAME_BYTES,
    SESSION,
    STATUS,
    finalise_frame,
)
from fieldside.robot.protocol.frame_parser import FrameParser, append_bytes, find_next_frame
from fieldside.robot.safety import RUNNING
from fieldside.robot.world import PLAY
from support.controller_harness import SEED, VSSS, FakeHost, create_header, create_world
from support.runtimes.frame_sequences import SETUPS, create_random_policy_team
from support.runtimes.runners import run_on_numba, run_transpiled

KINDS = [kind for kind, size in enumerate(FRAME_BYTES) if size]
HOST = FakeHost()
FRAMES = {
    "session": HOST.build_session_frame(),
    "wheels": HOST.build_wheels_frame(300, -700),
    "targets": HOST.build_targets_frame(100, -200),
    **{
        f"world-{robots}": HOST.build_world_frame(
            create_world(teammates=[(10, -20, 300)] * robots), robots
        )
        for robots in range(1, 6)
    },
}


def is_accepted(parser, frame):
    parser.start = parser.end = 0
    append_bytes(parser, frame, 0, len(frame))
    return find_next_frame(parser, SEED, 7) >= 0


def flip_bit(frame, bit):
    frame[bit >> 3] ^= 1 << (bit & 7)


def count_accepted(parser, frame, bit_count):
    """Count the accepted frames among `frame` and all its variants with 1 to 3 flipped bits."""
    accepted_count = int(is_accepted(parser, frame))
    for first in range(bit_count):
        flip_bit(frame, first)
        accepted_count += is_accepted(parser, frame)
        for second in range(first):
            flip_bit(frame, second)
            accepted_count += is_accepted(parser, frame)
            for third in range(second):
                flip_bit(frame, third)
                accepted_count += is_accepted(parser, frame)
                flip_bit(frame, third)
            flip_bit(frame, second)
        flip_bit(frame, first)
    return accepted_count


@pytest.mark.parametrize("name", FRAMES)
def test_errors_of_up_to_three_bits_are_rejected(name):
    # The padding lets a damaged kind claim a longer frame.
    frame = np.array(list(FRAMES[name].ljust(54, b"\0")), np.int16)
    arguments = convert_to_records(FrameParser())[0], frame, 8 * len(FRAMES[name])
    assert Compiler({}).compile_entry_point(count_accepted, *arguments)(*arguments) == 1


def build_robot(setup):
    playbook = create_playbook(create_random_policy_team(setup, "compact"), setup)
    return create_chassis(setup.robot, 1, SEED), playbook


def test_controller_recovers_after_random_and_truncated_chunks():
    rng, frames, host = random.Random(0), list(FRAMES.values()), FakeHost(session=9)
    noise = rng.randbytes(1 << 16)
    steps = []
    for _ in range(25_000):
        offset, frame = rng.getrandbits(16), rng.choice(frames)
        steps += [
            (1, noise[offset : offset + rng.getrandbits(6)]),
            (0, frame[: offset % (len(frame) - 2)]),
        ]
    steps += [(255, b"")] * 5 + [
        (1, host.build_session_frame()),
        (25, host.build_wheels_frame(500, 500)),
    ]
    commands = run_on_numba(*build_robot(VSSS), steps)
    assert not commands[:-1, :2].any()
    assert commands[-1, :2].all()


@pytest.mark.parametrize("setup", ["vsss", "large"])
def test_random_values_with_valid_crc_do_not_crash(setup):
    rng, host = random.Random(1), FakeHost()
    steps = [(0, host.build_session_frame())]
    for sequence in range(1, 20_000):
        kind = rng.choice(KINDS)
        data = bytearray(
            rng.choices((0, 0x80, 0x08, 0xFF, 0x4F, rng.getrandbits(8)), k=MAX_FRAME_BYTES)
        )
        if rng.random() < 0.5:  # a valid frame with a few random bytes reaches more code
            role = rng.choice((0, 1, 2, 3, 15))
            world = create_world(
                teammates=[(0, 0, 0), (90, 50, 9)], opponents=[(0, 0)] * 5, role=role
            )
            data = bytearray(host.build_world_frame(world, 5))
            kind = data[1]
            for _ in range(3):
                data[rng.randrange(7, 52)] = rng.getrandbits(8)
        header = create_header(sequence=sequence, state=rng.choice((0, 1, PLAY, PLAY, 3)))
        header.decision, header.ball_seen = rng.getrandbits(1), rng.getrandbits(1)
        header.age_ms, header.poll_id = rng.getrandbits(8), rng.randrange(-1, 7)
        header.timestamp_ms, header.restart_type = rng.getrandbits(15), rng.getrandbits(3)
        seed = SEED if kind in (SESSION, STATUS) else SEED ^ host.session
        steps.append(
            (rng.choice((0, 5, 25)), bytes(data[: finalise_frame(data, 0, kind, header, seed)]))
        )
    script = *build_robot(SETUPS[setup]), steps
    commands = run_on_numba(*script)
    assert np.abs(commands[:, :2]).max() <= 1000
    assert (commands[:, 3] == RUNNING).mean() > 0.05
    assert_array_equal(run_transpiled(*script), commands)
