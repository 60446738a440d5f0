"""How one robot is wired. docs/robots.md explains each field."""


class Wiring:
    """Pin assignments and radio settings."""

    drive: str
    left_pins: tuple[int, ...]
    right_pins: tuple[int, ...]
    left_flipped: bool
    right_flipped: bool
    pwm_hz: int
    enable_pin: int | None
    kicker_pin: int | None
    encoder_pins: tuple[int, ...]
    battery_pin: int | None
    battery_full_scale_mv: int
    radio: str
    uart: int
    tx_pin: int
    rx_pin: int
    serial_port: str
    wifi_channel: int
    baud: int
    output_pins: tuple[int, ...]

    def __init__(self, **fields: object) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
