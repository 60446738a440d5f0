"""Message classes for the `.proto` files here.

They come from `schemas.binpb`, into a pool of their own, so they cannot clash with a league's own
generated modules. tests/host/league/test_messages.py says how to rebuild that file.
"""

import math
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

SCHEMAS = (Path(__file__).parent / "proto/schemas.binpb").read_bytes()
_CLASSES: dict[str, Any] = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(SCHEMAS).file, descriptor_pool.DescriptorPool()
)


def get_message_class(name: str) -> Any:
    """Return the generated class for `name`, such as "ssl.Wrapper"."""
    return _CLASSES[f"fieldside.{name}"]


Environment = get_message_class("fira.Environment")
FiraPacket = get_message_class("fira.Packet")
VssCommand = get_message_class("vss.Command")
VssPlacement = get_message_class("vss.Placement")
SslWrapper = get_message_class("ssl.Wrapper")
SslReferee = get_message_class("ssl.Referee")


class MalformedPacketError(Exception):
    """A packet is invalid. Callers count it and skip it."""


def get_optional_float(message: Any, field: str) -> float:
    """Return `message`'s `field`, or NaN if it is not set."""
    return float(getattr(message, field)) if message.HasField(field) else math.nan


def parse_message(message_type: Any, data: bytes) -> Any:
    """Decode `data` as `message_type`, or raise MalformedPacketError."""
    try:
        return message_type.FromString(data)
    except DecodeError:
        raise MalformedPacketError from None
