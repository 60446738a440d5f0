"""Reads a gamepad's left stick through SDL, with no window."""

import math
import os
from typing import Any

from ...host.errors import FieldsideError, require_extra

_DEAD_ZONE = 0.2
_SDL_ENVIRONMENT = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": "1",
    "SDL_NO_SIGNAL_HANDLERS": "1",
}


def initialise_pygame() -> Any:
    """Import pygame, start its event queue and joystick support, and return it."""
    os.environ.update(_SDL_ENVIRONMENT)
    with require_extra("pygame-ce", "gamepad"):
        import pygame

    pygame.display.init()
    pygame.joystick.init()
    return pygame


class Gamepad:
    """The first gamepad. Its stick is ignored until it has been centred, in case it is stuck."""

    def __init__(self) -> None:
        self._pygame = pygame = initialise_pygame()
        devices = map(pygame.joystick.Joystick, range(pygame.joystick.get_count()))
        joysticks = [device for device in devices if device.get_numaxes() >= 2]
        if not joysticks:
            raise FieldsideError("--gamepad found no device with a stick; connect one")
        self._joystick = joysticks[0]
        self._was_centred = False

    def disarm_stick(self) -> None:
        """Ignore the stick until it is centred again."""
        self._was_centred = False

    def read_axes(self) -> tuple[float, float]:
        """Return the forward and anticlockwise demand. Raise FieldsideError if it is unplugged."""
        for event in self._pygame.event.get():
            is_removal = event.type == self._pygame.JOYDEVICEREMOVED
            if is_removal and event.instance_id == self._joystick.get_instance_id():
                raise FieldsideError("the gamepad was disconnected")
        turn, forward = -self._joystick.get_axis(0), -self._joystick.get_axis(1)
        deflection = math.hypot(forward, turn)
        self._was_centred |= deflection <= _DEAD_ZONE
        if deflection <= _DEAD_ZONE or not self._was_centred:
            return 0.0, 0.0
        scale = (min(deflection, 1) - _DEAD_ZONE) / (1 - _DEAD_ZONE) / deflection
        return scale * forward, scale * turn

    def close(self) -> None:
        """Release the device."""
        self._pygame.quit()
