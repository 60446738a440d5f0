"""An ESP32 on the host's USB port, which bridges it to ESP-NOW."""

import select
import sys
import time

from .esp_now import EspNow

_MAX_PACKET_BYTES = 200
_END_OF_PACKET_US = 2000
_POLL_INTERVAL_US = 200
# A host never pauses this long, so what follows such a pause may be mpremote's Ctrl-C.
_IDLE_MS = 500
_MPREMOTE_INTERRUPT = b"\r\x03"


def main(channel: int, dry_run: bool) -> None:
    """Bridge until Ctrl-C. The caller disables its interrupt first, since frames contain 0x03."""
    radio = EspNow(channel)
    replies = bytearray(1024)
    usb_poll = select.poll()
    usb_poll.register(sys.stdin, select.POLLIN)
    if dry_run:
        return
    packet = bytearray()
    is_first_packet = True
    last_packet_ms, last_byte_us = time.ticks_ms(), time.ticks_us()
    while True:
        # Any timeout above 0 makes an ESP32 sleep for a whole 10 ms scheduler tick.
        has_input = usb_poll.poll(0)
        if has_input:
            packet.extend(sys.stdin.buffer.read(1))
            last_byte_us = time.ticks_us()
            is_after_idle = not 0 <= time.ticks_diff(time.ticks_ms(), last_packet_ms) < _IDLE_MS
            # At boot the host may be in mid-frame, so a single 0x03 is data.
            if packet == _MPREMOTE_INTERRUPT and (is_after_idle or is_first_packet):
                return
            if packet == b"\x03" and is_after_idle:
                return
        is_complete = time.ticks_diff(time.ticks_us(), last_byte_us) >= _END_OF_PACKET_US
        if packet and (is_complete or len(packet) >= _MAX_PACKET_BYTES):
            radio.send(packet)
            packet, is_first_packet, last_packet_ms = bytearray(), False, time.ticks_ms()
        if not has_input:
            if count := radio.read_into(replies):
                sys.stdout.buffer.write(replies[:count])
            time.sleep_us(_POLL_INTERVAL_US)
