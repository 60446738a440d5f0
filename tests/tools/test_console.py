import logging
import re
import threading

from fieldside.tools.terminal import console


def test_log_records_are_printed_in_order_without_blocking(capsys, monkeypatch):
    may_print, print_line = threading.Event(), console._print_line
    monkeypatch.setattr(
        console, "_print_line", lambda *line: may_print.wait(30) and print_line(*line)
    )
    logger = logging.getLogger("fieldside.host.live")
    with console.open_console():
        logger.warning("HALT on a fault: %s.", "late vision")
        logger.info("Fault ended.")
        assert capsys.readouterr().err == ""
        may_print.set()
    pattern = r"[\d:]{8} HALT on a fault: late vision.\n[\d:]{8} Fault ended.\n"
    assert re.fullmatch(pattern, capsys.readouterr().err)
