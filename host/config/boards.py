"""The boards that can be flashed, as data."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

from ..errors import FieldsideError, suggest_choice
from ..specs import Spec

Pin = Annotated[StrictInt, Field(ge=0, le=48)]
_PINS_PER_MOTOR = {"dir-pwm": 2, "two-pwm": 2, "in1-in2-pwm": 3}


class WiringSpec(Spec):
    """The [board] section. Each board supplies its own defaults."""

    drive: Literal["dir-pwm", "two-pwm", "in1-in2-pwm"]
    """A motor's pins: direction, PWM; forward PWM, reverse PWM; or IN1, IN2, PWM."""
    left_pins: tuple[Pin, ...]
    """The left motor's pins, in the order that drive gives."""
    right_pins: tuple[Pin, ...]
    """The right motor's pins, in the order that drive gives."""
    left_flipped: bool = False
    """The left motor is mounted reversed on every such robot."""
    right_flipped: bool = False
    """The right motor is mounted reversed on every such robot."""
    pwm_hz: int = Field(default=20_000, ge=50, le=100_000)
    """Frequency of the motors' PWM."""
    enable_pin: Pin | None = None
    """Raised when the motors first run, such as a TB6612FNG's STBY."""
    kicker_pin: Pin | None = None
    """High for at most 100 ms in every 300. Requires [robot] kick_m_s."""
    encoder_pins: tuple[Pin, ...] = ()
    """One encoder pin for each wheel, left first."""
    encoder_pulses_per_m: int = Field(default=0, ge=0, le=20_000)
    """An encoder pin's rising edges per metre; 0 disables feedback."""
    battery_pin: Pin | None = None
    """The ADC pin that measures the battery."""
    battery_full_scale_mv: int = Field(default=3300, ge=1000, le=60_000)
    """Battery voltage at which battery_pin reads full scale."""
    radio: Literal["uart", "espnow"] = "uart"
    """A serial radio, or ESP-NOW on an ESP32."""
    uart: int = Field(default=0, ge=0, le=2)
    """Number of the serial radio's UART."""
    tx_pin: Pin = 0
    """The UART's transmit pin."""
    rx_pin: Pin = 1
    """The UART's receive pin."""
    serial_port: str = "/dev/serial0"
    """The radio's device on a Raspberry Pi."""
    wifi_channel: int = Field(default=1, ge=1, le=13)
    """The channel for ESP-NOW."""

    @property
    def output_pins(self) -> tuple[int, ...]:
        """The motor, enable and kicker pins."""
        optional_pins = (pin for pin in (self.enable_pin, self.kicker_pin) if pin is not None)
        return (*self.left_pins, *self.right_pins, *optional_pins)

    @model_validator(mode="after")
    def _check_pins(self) -> Self:
        pin_count = _PINS_PER_MOTOR[self.drive]
        if not len(self.left_pins) == len(self.right_pins) == pin_count:
            raise ValueError(f"{self.drive} needs {pin_count} left_pins and {pin_count} right_pins")
        if len(self.encoder_pins) not in ((2,) if self.encoder_pulses_per_m else (0, 2)):
            raise ValueError(f"encoder_pins needs one pin for each wheel, got {self.encoder_pins}")
        if 0 < self.encoder_pulses_per_m < 100:
            raise ValueError(
                f"encoder_pulses_per_m must be 0 (off) or at least 100, "
                f"got {self.encoder_pulses_per_m}"
            )
        keys = ["left_pins", "right_pins", "enable_pin", "kicker_pin", "encoder_pins"]
        keys += ["battery_pin", *(["tx_pin", "rx_pin"] if self.radio == "uart" else [])]
        keys_by_pin: dict[int, str] = {}
        for key in keys:
            value = getattr(self, key)
            for pin in [value] if isinstance(value, int) else value or ():
                if pin in keys_by_pin:
                    raise ValueError(f"pin {pin} is assigned to both {keys_by_pin[pin]} and {key}")
                keys_by_pin[pin] = key
        return self


@dataclass(frozen=True)
class Board:
    """A board's chip and default wiring."""

    chip: str  # a substring of MicroPython's machine name; empty for CPython
    architecture: str  # the default when no board is connected
    highest_pin: int
    wiring: dict[str, Any]
    # The manufacturer's values for [robot]. The user's settings override them.
    robot: dict[str, Any] = field(default_factory=dict)


_POLOLU = {
    "drive": "dir-pwm",
    "left_pins": (11, 15),
    "right_pins": (10, 14),
    "encoder_pins": (12, 8),
    "battery_pin": 26,
    "battery_full_scale_mv": 36_300,
    "tx_pin": 28,
    "rx_pin": 29,
}
# One pin's rising edges are a quarter of the manufacturers' quadrature counts.
_XRP = {"encoder_pulses_per_m": 776, "battery_full_scale_mv": 13_300}
_XRP_ROBOT = {"size_m": 0.19, "track_m": 0.155, "top_speed_m_s": 0.4}
_TB6612: dict[str, Any] = {"drive": "in1-in2-pwm"}
_PICO = _TB6612 | {"left_pins": (6, 7, 8), "right_pins": (11, 12, 10)}

DONGLE = "esp32-dongle"
BOARDS = {  # a status frame names its board by its index here, so add new ones at the end
    "pololu-3pi-2040": Board(
        "RP2040",
        "armv6m",
        29,
        _POLOLU | {"encoder_pulses_per_m": 891},
        {"size_m": 0.097, "track_m": 0.085, "top_speed_m_s": 1.5},
    ),
    "pololu-zumo-2040": Board(
        "RP2040", "armv6m", 29, _POLOLU, {"size_m": 0.098, "track_m": 0.085, "top_speed_m_s": 0.65}
    ),
    "xrp": Board(
        "RP2350",
        "armv7emsp",
        47,
        _XRP
        | {"drive": "two-pwm", "left_pins": (34, 35), "right_pins": (32, 33)}
        | {"left_flipped": False, "right_flipped": True}  # forward is left IN1 and right IN2
        | {"encoder_pins": (30, 24), "battery_pin": 46},
        _XRP_ROBOT,
    ),
    "xrp-beta": Board(
        "RP2040",
        "armv6m",
        29,
        _XRP
        | {"drive": "dir-pwm", "left_pins": (6, 7), "right_pins": (14, 15), "left_flipped": True}
        | {"encoder_pins": (4, 12), "battery_pin": 28, "tx_pin": 16, "rx_pin": 17},
        _XRP_ROBOT,
    ),
    "maker-pi-rp2040": Board(
        "RP2040",
        "armv6m",
        29,
        {"drive": "two-pwm", "left_pins": (8, 9), "right_pins": (10, 11), "pwm_hz": 10_000}
        | {"battery_pin": 29, "battery_full_scale_mv": 6600},
    ),
    "pico": Board("RP2", "armv6m", 29, _PICO),
    "esp32": Board(
        "ESP32",
        "xtensawin",
        48,
        _TB6612
        | {"left_pins": (25, 26, 27), "right_pins": (18, 19, 21)}
        | {"uart": 1, "tx_pin": 17, "rx_pin": 16},
    ),
    "raspberry-pi": Board(
        "",
        "",
        27,
        _TB6612
        | {"left_pins": (17, 27, 12), "right_pins": (23, 24, 13)}
        | {"pwm_hz": 1000, "tx_pin": 14, "rx_pin": 15},
    ),
}
BOARDS[DONGLE] = BOARDS["esp32"]
BOARDS["pico2"] = Board("RP2350", "armv7emsp", 29, _PICO)  # its RISC-V build reports rv32imc


def find_board(name: str) -> Board:
    """Return the board called `name`, or raise FieldsideError."""
    if name not in BOARDS:
        raise FieldsideError(f"unknown board {name!r}; {suggest_choice(name, BOARDS)}")
    return BOARDS[name]


def build_wiring(board: Board, changes: dict[str, Any]) -> WiringSpec:
    """Apply `changes` to the board's wiring. Raise ValueError if its chip cannot support that."""
    wiring = WiringSpec.model_validate(board.wiring | changes)
    pins = (*wiring.output_pins, *wiring.encoder_pins, wiring.tx_pin, wiring.rx_pin)
    if (max_pin := max(*pins, wiring.battery_pin or 0)) > board.highest_pin:
        raise ValueError(f"this board's pins end at {board.highest_pin}, got pin {max_pin}")
    if wiring.radio == "espnow" and board.chip != "ESP32":
        raise ValueError("radio = espnow is invalid: only an ESP32 has ESP-NOW")
    if board.chip.startswith("RP2"):
        _check_rp2(wiring)
        adc_pins = range(26, 30) if board.highest_pin == 29 else range(40, 48)
        if wiring.battery_pin not in (None, *adc_pins):
            raise ValueError(
                f"battery_pin = {wiring.battery_pin} is not an ADC pin "
                f"({adc_pins[0]} to {adc_pins[-1]})"
            )
    return wiring


def swap_motors(board: Board, wiring: WiringSpec) -> WiringSpec:
    """Exchange the motor outputs. A board's own encoders share their plugs, so they follow."""
    has_own_encoders = wiring.encoder_pins == board.wiring.get("encoder_pins")
    return wiring.replace_fields(
        left_pins=wiring.right_pins,
        right_pins=wiring.left_pins,
        left_flipped=wiring.right_flipped,
        right_flipped=wiring.left_flipped,
        encoder_pins=wiring.encoder_pins[:: -1 if has_own_encoders else 1],
    )


def _check_rp2(wiring: WiringSpec) -> None:
    for name, pin, remainder in (("tx_pin", wiring.tx_pin, 0), ("rx_pin", wiring.rx_pin, 1)):
        if pin % 4 != remainder or (pin + 4) // 8 % 2 != wiring.uart:
            raise ValueError(f"{name} = {pin} does not belong to uart = {wiring.uart}")
    pin_count = 2 if wiring.drive == "two-pwm" else 1
    pwm_pins = [
        pin for pin in wiring.left_pins[-pin_count:] + wiring.right_pins[-pin_count:] if pin < 32
    ]
    if len({pin % 16 for pin in pwm_pins}) < len(pwm_pins):
        raise ValueError(
            f"PWM pins {pwm_pins} include two that are 16 apart, which use one PWM channel"
        )
