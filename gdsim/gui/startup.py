"""Making sure that Qt can start, since it aborts the whole process when it cannot.

The set-up script reads this file before anything is installed, so its imports are the standard library's.
"""

import ctypes
import os
import socket
import sys
from pathlib import Path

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
_WITHOUT_A_WINDOW = (
    "`gdsim run SOURCE` prints results and `gdsim render SOURCE -o OUT.png` draws without one."
)


def missing_packages() -> list[str]:
    return [package for library, package in LIBRARIES.items() if _load_error(library)]


def require_qt(display: bool) -> None:
    """Choose a platform that Qt can start on, for a window or for drawing to files, or raise `InputError`."""
    try:
        from PySide6.QtGui import QGuiApplication
    except ImportError as error:
        raise InputError(_cannot_load(str(error))) from None
    # Windows and macOS always have a display, and only their native platforms have the fonts.
    if sys.platform != "linux" or QGuiApplication.instance():
        return
    faults = []
    for platform in _wanted_platforms() if display else ["offscreen"]:
        faults.append(_fault(platform.partition(":")[0].lower()))
        if not faults[-1]:
            os.environ["QT_QPA_PLATFORM"] = platform
            return
    raise InputError("\n".join(faults))


def _wanted_platforms() -> list[str]:
    """In the order that Qt would try them."""
    if asked := [platform for platform in os.getenv("QT_QPA_PLATFORM", "").split(";") if platform]:
        return asked
    on_wayland = os.getenv("WAYLAND_DISPLAY") or os.getenv("XDG_SESSION_TYPE") == "wayland"
    return ["wayland", "xcb"] if on_wayland else ["xcb"]


def _fault(platform: str) -> str:
    """Why Qt could not start on this platform, or "" if it can."""
    from PySide6.QtCore import QLibraryInfo

    name = "wayland" if platform.startswith("wayland") else platform
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", f"libq{name}.so")
    if name == "xcb" and not os.getenv("DISPLAY"):
        return f"there is no display to open a window on. {_WITHOUT_A_WINDOW}"
    if not os.path.isfile(plugin):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return f"Qt has no platform '{platform:.40}'; unset QT_QPA_PLATFORM"
    if error := _load_error(str(plugin)):
        return _cannot_load(error)
    if name == "xcb" and not _x_answers():
        return f"the display '{os.environ['DISPLAY']:.80}' (DISPLAY) does not answer. {_WITHOUT_A_WINDOW}"
    if name == "wayland" and not _wayland_answers():
        return f"the Wayland display (WAYLAND_DISPLAY) does not answer. {_WITHOUT_A_WINDOW}"
    return ""


def _load_error(library: str) -> str:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return ""


def _cannot_load(error: str) -> str:
    lines = [f"Qt cannot be loaded: {error}"]
    if sys.platform == "linux" and (packages := missing_packages()):
        lines.append(f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(packages)}")
    return "\n".join([*lines, "`gdsim run SOURCE` works without Qt."])


def _x_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    # Left open on purpose: an X server resets when its last client leaves, and would then turn Qt away.
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    return not xcb.xcb_connection_has_error(connection)


def _wayland_answers() -> bool:
    # A compositor may hand over a connection that is already open.
    if os.getenv("WAYLAND_SOCKET"):
        return True
    address = Path(os.getenv("XDG_RUNTIME_DIR", ""), os.getenv("WAYLAND_DISPLAY") or "wayland-0")
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(str(address))
        except OSError:
            return False
    return True
