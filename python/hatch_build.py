"""The build hook that compiles the Go library into the wheel."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY_NAME = "libmercer.so"  # ctypes opens it under this name on every system.
PACKAGE, FLAGS = "./python/native", ("-tags=cshared", "-trimpath", "-buildvcs=false")


class GoBuildHook(BuildHookInterface[Any]):
    """Needs Go and a C compiler. An editable install keeps the library beside the sources."""

    def _run_go(self, *arguments: str) -> bytes:
        return subprocess.check_output(["go", *arguments], cwd=self.root, env=os.environ | {"CGO_ENABLED": "1"})

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Compile the library, collect its licences, and tag the wheel for this platform and any Python."""
        if shutil.which("go") is None:
            raise RuntimeError("Building mercer-ml needs Go 1.27 on PATH, and a C compiler.")
        self._output_directory = tempfile.TemporaryDirectory()
        library = Path(self._output_directory.name, LIBRARY_NAME)
        self._run_go("build", "-buildmode=c-shared", "-ldflags=-s -w", "-o", str(library), *FLAGS, PACKAGE)
        if version == "editable":
            shutil.move(library, Path(self.root, "python", "mercer", LIBRARY_NAME))
        else:
            build_data["force_include"][str(library)] = f"mercer/{LIBRARY_NAME}"
            notices = library.with_name("NOTICES.txt")
            notices.write_bytes(self._run_go("run", "./tools/notices", "--", *FLAGS, PACKAGE))
            build_data["force_include"][str(notices)] = f"mercer/{notices.name}"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        """Remove the compiler's output."""
        self._output_directory.cleanup()
