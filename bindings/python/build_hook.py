"""Adds the library to the wheel, with declarations made from its header."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from cffi import FFI
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


def declarations(header: str) -> str:
    """Of the preprocessor's lines, cffi understands only integer constants."""
    header = re.sub(r"(?ms)^#ifdef __cplusplus$.*?^#endif.*?$", "", header)
    return re.sub(r"(?m)^#(?!define \w+ -?\d+$).*$", "", header)


def build_library(root: Path) -> Path:
    """Cargo says where the shared library is, since that depends on its settings and the system."""
    cargo = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    output = subprocess.run(cargo, cwd=root, check=True, stdout=subprocess.PIPE).stdout
    artifacts = [m for m in map(json.loads, output.splitlines()) if "filenames" in m]
    files = [
        Path(f)
        for a in artifacts
        if "cdylib" in a["target"]["kind"]
        for f in a["filenames"]
    ]
    return next(file for file in files if file.suffix in (".so", ".dylib", ".dll"))


class Hook(BuildHookInterface[Any]):  # type: ignore[type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("worldgate has no editable install: leave out -e")
        if not shutil.which("cargo"):
            raise RuntimeError("building worldgate needs Rust: cargo is not on PATH")
        root = Path(self.root)
        library = build_library(root)

        self.scratch = tempfile.TemporaryDirectory()
        module = f"{self.scratch.name}/_declarations.py"
        ffi = FFI()
        ffi.cdef(
            declarations((root / "include/worldgate.h").read_text(encoding="utf-8"))
        )
        ffi.set_source("worldgate._declarations", None)
        ffi.emit_python_code(module)

        build_data["force_include"] |= {
            module: "worldgate/_declarations.py",
            str(library): f"worldgate/{library.name}",
        }
        # The library does not link Python, so one wheel serves every version.
        # It needs only the system's C library, in the version that it was built with.
        # A plain `linux_` tag does not say which, so it is the last choice.
        platform = min(platform_tags(), key=lambda tag: tag.startswith("linux_"))
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
