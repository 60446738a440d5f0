"""Diagnoses why a serial port cannot be opened."""

import errno
from pathlib import Path

import serial
from serial.tools import list_ports


def diagnose_open_failure(port: str) -> str:
    """Try to open `port`, and return the likely cause of failure with its remedy."""
    try:
        serial.serial_for_url(port.removeprefix("port:"), exclusive=True).close()
    except (OSError, ValueError) as error:
        error_code = getattr(error, "errno", None)
        if error_code in (errno.EBUSY, errno.EAGAIN) or "Access is denied" in str(error):
            return f"{port} is busy; close the program that has it, such as Thonny"
        if error_code == errno.EACCES:
            return f"no permission for {port}; join its group (often dialout) and log in again"
        if "://" in port:
            return f"nothing answers at {port}; check the address"
        if Path(port).exists():
            return f"{port} is not a serial port; to write into a directory, use --to"
    ports = ", ".join(info.device for info in list_ports.comports() if info.vid) or "none"
    return f"there is no port {port}; plug the board in with a data cable (USB ports: {ports})"
