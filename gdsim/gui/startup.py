"""Messages that say why Qt cannot start.

scripts/setup.py imports this file before anything is installed, so it needs only the standard library.
"""

import ctypes
import os
import sys

from gdsim.errors import InputError

# The system libraries that Qt loads on Linux, each with its Debian and Ubuntu package.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def missing_packages() -> list[str]:
    missing = []
    for library, package in LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def require_qt() -> None:
    try:
        import PySide6.QtWidgets  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"Qt cannot be loaded: {error}{_install_hint()}\n`gdsim run SOURCE` works without Qt."
        ) from None


def why_no_window() -> str:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    settings = ", ".join(f"{name}={os.environ[name]:.80}" for name in names if os.getenv(name))
    cause = (
        f"Qt cannot open a window with {settings}.{_install_hint()}"
        if settings
        else "there is no display to open a window on."
    )
    return (
        f"{cause}\n`gdsim run SOURCE` prints results and `gdsim render SOURCE -o OUT.png` draws without one."
    )


def _install_hint() -> str:
    packages = " ".join(missing_packages()) if sys.platform == "linux" else ""
    hint = f"\nLibraries are missing. On Debian or Ubuntu, run: sudo apt-get install {packages}"
    return hint if packages else ""
