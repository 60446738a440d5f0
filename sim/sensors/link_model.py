"""The simulated link: the radio's delay and losses, and the camera that shares its latency."""

from ...host.control.packet_builder import Packet
from ...host.prng import Prng
from ...host.specs import LinkSpec
from ...robot.controller import TICK_MS
from .camera_model import CameraModel

_QUEUE_TICKS = 8  # covers the radio's half of the maximum latency


class LinkModel(CameraModel):
    """One side's camera and radio, as a single numba record."""

    def __init__(self, spec: LinkSpec) -> None:
        self.radio_delay_ticks = spec.latency_ms // 2 // TICK_MS  # half, rounded down to ticks
        super().__init__(spec, spec.latency_ms - self.radio_delay_ticks * TICK_MS)
        self.loss = spec.loss
        self.radio_prng = Prng()
        self.packets_in_transit = [Packet() for _ in range(_QUEUE_TICKS)]  # by the tick of sending


def get_departing_packet(link: LinkModel, tick: int) -> Packet:
    """Return the buffer for the packet that the host sends at `tick`."""
    return link.packets_in_transit[tick % _QUEUE_TICKS]


def get_arriving_packet(link: LinkModel, tick: int) -> Packet:
    """Return the packet that reaches the robots at `tick`, before any loss."""
    return link.packets_in_transit[(tick - link.radio_delay_ticks) % _QUEUE_TICKS]


def read_arriving_bytes(link: LinkModel, tick: int) -> bytes:
    """Return a copy of `get_arriving_packet`'s payload. This function is not compiled."""
    packet = get_arriving_packet(link, tick)
    return bytes(map(int, packet.buffer[: packet.length]))
