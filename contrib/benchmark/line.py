"""A workstation's line to a store: two network namespaces, 40 ms apart, at 100 Mbit/s."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

RATE = 100e6 / 8  # bytes a second
ONE_WAY_DELAY = 20  # ms
SERVER_ADDRESS, CLIENT_ADDRESS = "192.0.2.1", "192.0.2.2"
DEVICE = "line0"


@dataclass(frozen=True)
class Route:
    """The server's address, and what goes before a command to run it at either end."""

    address: str = "127.0.0.1"
    at_server: Sequence[str] = ()
    at_client: Sequence[str] = ()


LOOPBACK = Route()


def obstacle() -> str | None:
    """Why the line cannot be built here."""
    if os.geteuid() != 0:
        return "the line is made of network namespaces, which need root"
    if not Path("/dev/net/tun").exists():
        return "the line needs /dev/net/tun"
    return None


@contextlib.contextmanager
def running(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """VDE's programs have a console on their standard input, and end when it is closed."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def namespace(name: str, address: str, switch: Path) -> Iterator[list[str]]:
    """Yields what enters it. That is not `ip netns exec`, which would hide a mount made there."""
    enter = ["nsenter", f"--net=/run/netns/{name}"]
    subprocess.check_call(["ip", "netns", "add", name])
    try:
        # A namespace starts with room for ten packets between VDE's programs, and bursts are lost.
        queue = "echo 4096 >/proc/sys/net/unix/max_dgram_qlen"
        subprocess.check_call([*enter, "sh", "-c", queue])
        subprocess.check_call([*enter, "ip", "tuntap", "add", DEVICE, "mode", "tap"])
        subprocess.check_call([*enter, "ip", "address", "add", f"{address}/24", "dev", DEVICE])
        subprocess.check_call([*enter, "ip", "link", "set", DEVICE, "up"])
        with running([*enter, "vde_switch", "--sock", str(switch), "--tap", DEVICE]) as process:
            while not (switch / "ctl").exists():
                assert process.poll() is None, "vde_switch did not start"
                time.sleep(0.01)
            yield enter
    finally:
        subprocess.check_call(["ip", "netns", "delete", name])


@contextlib.contextmanager
def built() -> Iterator[Route]:
    name = f"zarrfs-benchmark-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(namespace(f"{name}-server", SERVER_ADDRESS, folder / "server"))
        client = stack.enter_context(namespace(f"{name}-client", CLIENT_ADDRESS, folder / "client"))
        wire = ["wirefilter", "-v", f"{folder}/server:{folder}/client", "-d", str(ONE_WAY_DELAY)]
        wirefilter = stack.enter_context(running([*client, *wire]))
        time.sleep(0.2)
        assert wirefilter.poll() is None, "wirefilter did not start"
        shape = ["tbf", "rate", f"{RATE * 8:.0f}bit", "burst", "64kb", "latency", "100ms"]
        subprocess.check_call([*server, "tc", "qdisc", "add", "dev", DEVICE, "root", *shape])
        yield Route(SERVER_ADDRESS, server, client)
