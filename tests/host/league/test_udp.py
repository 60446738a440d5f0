"""Multicast, in a network namespace of the test's own that has nothing but loopback."""

import subprocess
import sys

import pytest

_SCRIPT = """
import fcntl, select, socket, struct
from fieldside.host.league.udp import REFEREE_DEFAULTS, Listener, Sender, parse_address
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x1041))  # up, with multicast
vss, ssl = (parse_address(url, REFEREE_DEFAULTS) for url in ("vss://", "ssl://"))
listeners = [Listener(address, "127.0.0.1") for address in (vss, vss, ssl)]
for address in (vss, ssl):
    Sender(address, "127.0.0.1").send(address.protocol.encode())
select.select(listeners[2:], [], [], 5)
print([list(listener.receive_pending()) for listener in listeners], listeners[2])
"""
_UNSHARE = ["unshare", "--net", "--map-root-user"]


def test_multicast_reaches_all_group_listeners_and_no_others():
    if sys.platform != "linux" or subprocess.run([*_UNSHARE, "true"]).returncode:
        pytest.skip("network namespaces are not available")
    output = subprocess.check_output([*_UNSHARE, sys.executable, "-c", _SCRIPT], text=True)
    assert output.startswith("[[b'vss'], [b'vss'], [b'ssl']]")
    assert "224.5.23.1:10003 (multicast on interface 127.0.0.1)" in output
