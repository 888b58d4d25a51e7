"""Run the benchmarks, each in a process of its own: `python -m benchmarks [NAME ...]`."""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from gdsim.errors import unknown

LIBRARIES = {"numpy", "numba", "pyside6_essentials", "scikit-learn", "torch", "jax", "optax", "matplotlib"}


def available() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    return [path.stem for path in files if "def measure(" in path.read_text("utf-8")]


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    processor = models[0] if models else platform.processor() or platform.machine()
    versions = sorted({f"{d.name} {d.version}" for d in distributions() if d.name.lower() in LIBRARIES})
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{processor}, {os.cpu_count()} cores, {system}; {', '.join(versions)}"


def main(names: list[str]) -> None:
    for name in set(names) - set(available()):
        sys.exit(unknown("benchmark", name, available()))
    print(hardware())
    failed = []
    for name in names or available():
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
