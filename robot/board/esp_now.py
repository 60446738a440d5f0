"""ESP-NOW broadcasts as the radio, on ESP32 boards."""

import espnow
import network

_BROADCAST_ADDRESS = b"\xff" * 6
_MAX_MESSAGE_BYTES = 250


class EspNow:
    """A `Radio` that broadcasts on a Wi-Fi channel."""

    def __init__(self, channel: int) -> None:
        station = network.WLAN(network.STA_IF)
        station.active(True)
        station.config(channel=channel)
        self._link = espnow.ESPNow()
        self._link.active(True)
        self._link.add_peer(_BROADCAST_ADDRESS)

    def read_into(self, inbox: bytearray) -> int:
        """Copy the pending messages to `inbox`, and return the byte count."""
        count = 0
        while count + _MAX_MESSAGE_BYTES <= len(inbox) and self._link.any():
            message = self._link.irecv(0)[1]  # in a reused buffer
            if not message:
                break
            for index in range(len(message)):
                inbox[count + index] = message[index]
            count += len(message)
        return count

    def send(self, frame: bytearray) -> None:
        """Broadcast `frame` without blocking."""
        try:
            self._link.send(_BROADCAST_ADDRESS, frame, False)  # type: ignore[call-overload]
        except OSError:  # a full queue, equivalent to a lost frame
            pass
