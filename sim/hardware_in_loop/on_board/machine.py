"""A fake of MicroPython's `machine` that drives no pin, and allocates nothing in use."""

HIGH = 65535
levels: dict[int, int] = {}  # by pin: the mean level, from 0 to HIGH


class Pin:
    IN = 0
    OUT = PULL_UP = IRQ_RISING = 1

    def __init__(self, number: int, mode: int = -1, pull: int = -1, value: int = -1) -> None:
        self.number = number
        if value >= 0:
            self.value(value)

    def value(self, level: int) -> None:
        levels[self.number] = HIGH if level else 0

    def irq(self, handler: object, trigger: int) -> None:
        """Ignore `handler`. With no encoder pulses, the firmware applies no duty correction."""


class PWM:
    def __init__(self, pin: Pin, freq: int, duty_u16: int) -> None:
        self._number = pin.number
        self.duty_u16(duty_u16)

    def duty_u16(self, level: int) -> None:
        levels[self._number] = level


class ADC:
    def __init__(self, pin: Pin) -> None:
        pass

    def read_u16(self) -> int:
        return 0


class WDT:
    def __init__(self, timeout: int) -> None:
        pass

    def feed(self) -> None:
        pass


class UART:
    received = b""
    sent: bytearray | None = None

    def __init__(self, number: int, baudrate: int, tx: Pin, rx: Pin, rxbuf: int) -> None:
        pass

    def any(self) -> int:
        return len(UART.received)

    def readinto(self, buffer: bytearray, count: int) -> int:
        for index in range(count):
            buffer[index] = UART.received[index]
        UART.received = b""
        return count

    def write(self, data: bytearray) -> None:
        UART.sent = data
