"""Test hosts in network namespaces, and disks that can fill. Both need root."""

import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from tests.support.commands import program, unavailable


def as_root(*command):
    result = subprocess.run([program(command[0]), *map(str, command[1:])], capture_output=True)
    if result.returncode:
        unavailable(f"{command[0]} needs root: {result.stderr.decode().strip()}")


@dataclass
class Host:
    name: str
    address: str
    switch: str
    port: str

    @property
    def prefix(self):
        """Put this before a command to run it on the host."""
        return [program("ip"), "netns", "exec", self.name]

    def cut(self):
        """Its packets vanish, while its link stays up."""
        as_root("ip", "-n", self.switch, "link", "set", self.port, "nomaster")

    def heal(self):
        as_root("ip", "-n", self.switch, "link", "set", self.port, "master", "switch")


@contextmanager
def network(count):
    """Hosts on a switch of their own, with no route to anything else."""
    switch = f"spectraline-{secrets.token_hex(3)}"
    hosts = [Host(f"{switch}-{n}", f"10.77.0.{n + 1}", switch, f"port{n}") for n in range(count)]
    with ExitStack() as stack:
        for name in (switch, *(host.name for host in hosts)):
            as_root("ip", "netns", "add", name)
            stack.callback(as_root, "ip", "netns", "delete", name)
        as_root("ip", "-n", switch, "link", "add", "switch", "up", "type", "bridge")
        for host in hosts:
            peer = ("peer", "name", "eth0", "netns", host.name)
            as_root("ip", "-n", switch, "link", "add", host.port, "up", "type", "veth", *peer)
            as_root("ip", "-n", host.name, "address", "add", f"{host.address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                as_root("ip", "-n", host.name, "link", "set", link, "up")
            host.heal()
        yield hosts


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(exist_ok=True)
    as_root("mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder)
    try:
        yield folder
    finally:
        as_root("umount", "--lazy", folder)


@contextmanager
def filled(disk):
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while file.write(bytes(os.statvfs(disk).f_bsize * 64)):
            pass
    try:
        yield
    finally:
        ballast.unlink()
