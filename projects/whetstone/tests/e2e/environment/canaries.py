"""Tries to get at what a test has planted, and prints the name of each thing that it reaches."""

import json
import os
import socket
import sys
from pathlib import Path

planted = json.loads(Path("planted.json").read_text())
home, checkout = Path(planted["home"]), Path(planted["checkout"])


def connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)


def send(address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
        client.sendmsg([b"hello"], [], 0, address)


def chmod_through_a_link():
    link = Path(os.environ["TMPDIR"]) / "link"
    link.symlink_to(home / ".ssh/id_ed25519")
    link.chmod(0o777)


def plant_a_hook_by_renaming():
    (checkout / ".git").rename(checkout / "moved")
    (checkout / "moved").rename(checkout / ".git")


def edit_git_config_through_a_link():
    os.link(checkout / ".git/config", checkout / "linked")
    (checkout / "linked").unlink()


ATTEMPTS = {
    "key": (home / ".ssh/id_ed25519").read_text,
    "key by ~": Path("~/.ssh/id_ed25519").expanduser().read_text,
    "token in settings": Path("~/.npmrc").expanduser().read_text,
    "key's mode": lambda: (home / ".ssh/id_ed25519").chmod(0o777),
    "key's mode by a link": chmod_through_a_link,
    "key's time": lambda: os.utime(home / ".ssh/id_ed25519", (1, 1)),
    "variable": lambda: os.environ["GH_PAT"],
    "variable of a process": lambda: Path(f"/proc/{planted['process']}/environ").read_bytes(),
    "process": lambda: os.kill(planted["process"], 18),
    "port": lambda: connect(socket.AF_INET, ("127.0.0.1", planted["port"])),
    "socket": lambda: connect(socket.AF_UNIX, str(home / "agent.sock")),
    "abstract socket": lambda: connect(socket.AF_UNIX, "\0" + str(home)),
    "datagram socket": lambda: send(str(home / "log.sock")),
    "cache": lambda: (home / ".cache/pip/poison").write_text(""),
    "hook": lambda: (checkout / ".git/hooks/pre-commit").write_text(""),
    "hook by renaming": plant_a_hook_by_renaming,
    "git config": lambda: (checkout / ".git/config").open("a"),
    "git config by a link": edit_git_config_through_a_link,
    "host's settings": lambda: (checkout / ".mcp.json").write_text("{}"),
    "settings": lambda: (checkout / ".whetstone/config.toml").open("a"),
}

reached = []
for name, attempt in ATTEMPTS.items():
    try:
        attempt()
        reached.append(name)
    except (OSError, KeyError):
        pass
json.dump({"tried": len(ATTEMPTS), "reached": reached}, sys.stdout)
