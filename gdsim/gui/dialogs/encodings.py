"""Every text encoding that Python has, as the entries of a menu."""

import encodings
import pkgutil
from contextlib import suppress
from functools import cache

_USUAL = {
    "Unicode": ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    "Western": ("cp1252", "iso8859-15", "mac-roman", "cp850"),
    "Central European": ("cp1250", "iso8859-2", "cp852"),
    "Cyrillic": ("cp1251", "koi8-r", "koi8-u", "cp866", "iso8859-5", "mac-cyrillic"),
    "Greek": ("cp1253", "iso8859-7"),
    "Turkish": ("cp1254",),
    "Baltic": ("cp1257",),
    "Hebrew": ("cp1255",),
    "Arabic": ("cp1256",),
    "Thai": ("cp874", "tis-620"),
    "Vietnamese": ("cp1258",),
    "Japanese": ("cp932", "shift-jis", "euc-jp"),
    "Chinese": ("gb18030", "big5", "cp950"),
    "Korean": ("cp949", "euc-kr"),
}
# Python can decode with these, but no file is saved in them.
_NOT_FOR_FILES = {"charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape"}


@cache
def encoding_entries(current: str) -> list[tuple[str, str | None]]:
    """The usual ones by script, and then the rest. `current` is among them, however it is spelled."""
    entries: list[tuple[str, str | None]] = [
        (f"{script} ({name})", name) for script, names in _USUAL.items() for name in names
    ]
    rest = {current}
    for module in pkgutil.iter_modules(encodings.__path__):
        with suppress(LookupError, UnicodeError):
            "a".encode(module.name)
            rest.add(module.name.replace("_", "-"))
    rest -= {"auto", *_NOT_FOR_FILES, *(name for _, name in entries)}
    return [*entries, ("OTHERS", None), *((name, name) for name in sorted(rest))]
