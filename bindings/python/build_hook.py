"""Adds the library to the wheel, with declarations made from its header."""

import os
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


class Hook(BuildHookInterface[Any]):  # type: ignore[type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("worldgate has no editable install: leave out -e")
        if not shutil.which("cargo"):
            raise RuntimeError("building worldgate needs Rust: cargo is not on PATH")
        root = Path(self.root)
        target = root / os.environ.get("CARGO_TARGET_DIR", "target")
        cargo = ["cargo", "build", "--release", "--locked", "--target-dir", str(target)]
        subprocess.run(cargo, cwd=root, check=True)

        self.scratch = tempfile.TemporaryDirectory()
        module = f"{self.scratch.name}/_declarations.py"
        ffi = FFI()
        ffi.cdef(declarations((root / "include/worldgate.h").read_text()))
        ffi.set_source("worldgate._declarations", None)
        ffi.emit_python_code(module)

        build_data["force_include"] |= {
            module: "worldgate/_declarations.py",
            str(target / "release/libworldgate.so"): "worldgate/libworldgate.so",
        }
        # The library does not link Python, so one wheel serves every version.
        # It needs only the system's C library, in the version that it was built with.
        platform = next(t for t in platform_tags() if not t.startswith("linux_"))
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
