"""Makes a wheel that has the binary as its one script.

Usage: python3 tools/release/wheel.py STAGE VERSION DESTINATION

STAGE holds what the release archive does.
"""

import base64
import hashlib
import platform
import re
import stat
import sys
import zipfile
from pathlib import Path

# `uvx whetstone-mcp` runs the script that is named after the package.
ALIAS = b'#!/bin/sh\nexec "$(dirname "$(readlink -f "$0")")/whetstone" "$@"\n'


def platform_tag(binary: bytes) -> str:
    """The oldest system that the binary runs on, as pip names it."""
    if sys.platform == "darwin":
        return f"macosx_11_0_{platform.machine()}"
    glibc = max(int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", binary))
    return f"manylinux_2_{glibc}_{platform.machine()}"


def metadata(stage: Path, version: str) -> str:
    return (
        "Metadata-Version: 2.4\n"
        "Name: whetstone-mcp\n"
        f"Version: {version}\n"
        "Summary: An MCP server for coding agents that keeps only what it has seen proven\n"
        "License-Expression: Apache-2.0\n"
        "Description-Content-Type: text/markdown\n\n"
    ) + (stage / "README.md").read_text(encoding="utf-8")


def record_line(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
    return f"{name},sha256={digest.decode()},{len(contents)}\n"


def make_wheel(stage: Path, version: str, destination: Path) -> None:
    binary = (stage / "whetstone").read_bytes()
    name = f"whetstone_mcp-{version}"
    tag = f"py3-none-{platform_tag(binary)}"
    scripts, info = f"{name}.data/scripts", f"{name}.dist-info"

    files = {f"{scripts}/whetstone": binary, f"{scripts}/whetstone-mcp": ALIAS}
    for notice in [stage / "LICENSE", *sorted((stage / "licenses").iterdir())]:
        files[f"{info}/licenses/{notice.name}"] = notice.read_bytes()
    files[f"{info}/METADATA"] = metadata(stage, version).encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: whetstone\nRoot-Is-Purelib: false\nTag: {tag}\n"
    ).encode()
    record = "".join(record_line(path, contents) for path, contents in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    with zipfile.ZipFile(destination / f"{name}-{tag}.whl", "w") as wheel:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path)
            mode = 0o755 if path.startswith(scripts) else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    make_wheel(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
