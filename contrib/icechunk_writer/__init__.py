"""Writes Icechunk repositories with the makers' library for Node, for tests and the benchmark."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MODULES = HERE.parents[1] / "build/icechunk/node_modules"


def preloaded() -> Path:
    library = MODULES.parent / "older_glibc.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            built = Path(folder, library.name)
            source = HERE / "older_glibc.c"
            subprocess.run(["gcc", "-shared", "-fPIC", "-o", built, source], check=True)
            built.rename(library)
    return library


def split_every(chunks: int) -> dict[str, Any]:
    """The setting for manifests of so many chunks along each dimension."""
    sizes = [{"condition": "Any", "num_chunks": chunks}]
    return {"splitting": {"split_sizes": [[{"path_matches": {"regex": ".*"}}, sizes]]}}


class Repository:
    """In a folder. The settings are those of the library's RepositoryConfig."""

    def __init__(self, path: Path, format: int = 2, **config: Any) -> None:
        self.path, self.format, self.config = path, format, config
        path.mkdir(parents=True, exist_ok=True)

    def __str__(self) -> str:
        return str(self.path)

    def call(self, name: str, *values: Any) -> Any:
        step = {"folder": self.path, "format": self.format, "config": self.config}
        result = subprocess.run(
            ["node", HERE / "main.js"],
            input=json.dumps(step | {"call": name, "values": values}, default=str),
            env=os.environ | {"NODE_PATH": str(MODULES), "LD_PRELOAD": str(preloaded())},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def commit(self, store: Any = None, branch: str = "main", **changes: Any) -> str:
        """Copies a Zarr v3 folder in, sets `virtual` chunks and drops the `deleted` keys."""
        usual = {"branch": branch, "message": "data", "folder": store, "virtual": {}, "deleted": []}
        return str(self.call("commit", usual | changes))
