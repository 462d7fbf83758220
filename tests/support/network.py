"""Loopback for tests.

Orthanc and storescp listen on every interface, so the whole test run moves to a network namespace that has
loopback alone. Whatever needs a download has to be fetched before the tests start.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
import time
from pathlib import Path

from tests.support.needs import unavailable

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def enter_loopback_namespace():
    """Does nothing where the system forbids it. Call it before any thread starts."""
    if sys.platform != "linux":
        return
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(_CLONE_NEWNET | (_CLONE_NEWUSER if user else 0)):
        return
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def needs_loopback_only():
    """For a test that starts a program with no bind-address setting."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        unavailable("This peer listens on every interface, and no loopback-only network namespace could be made")


def wait_until(condition, timeout=60, what="the condition"):
    """The first true value of `condition()`. For other processes, which offer no event to wait on."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}")
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
