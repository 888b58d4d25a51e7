"""Copy the `#` comments of a TOML file into the text that replaces it.

tomlkit is not used: it takes seconds to parse a file that holds drawn points or a pasted table.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

# Where a value is in the file, such as ("optimizers", 2, "lr").
KeyPath = tuple[str | int, ...]

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'"""
_NAME = rf"(?:[\w-]++|{_STRING})"
_TOKEN = re.compile(
    rf"(?P<key>{_NAME}(?:[ \t]*\.[ \t]*{_NAME}){{,9}}+)[ \t]*=(?=(?P<value>[^,}}#\n]{{,200}}))"
    r"|(?P<comment>#[^\x00-\x08\n-\x1f\x7f]*)"
    r'|"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}'
    rf"|'''.*?'{{3,5}}|{_STRING}"
    # A list of numbers is one token, for speed.
    r"|\[[-+.,e\d\s]*+\]|[\w.-]++| ++|.",
    re.DOTALL,
)


class TomlLine(NamedTuple):
    code: str
    comment: str
    # The keys and tables that begin on this line, each with the start of its value.
    keys: dict[KeyPath, str]
    # The key or table that was open at the end of the line.
    inside: KeyPath


def with_comments(new: str, old: str) -> str:
    """`new` with each comment of `old` at the same key. Comments whose key is gone come last."""
    old_lines = list(_lines(old)) if "#" in old else []
    if not any(line.comment for line in old_lines):
        return new
    new_lines = list(_lines(new))
    rows = {path: row for row, line in enumerate(new_lines) for path in line.keys}
    moved = _match_entries(old_lines, new_lines)
    above: dict[int, list[str]] = defaultdict(list)
    beside: dict[int, str] = defaultdict(str)
    waiting: list[str] = []
    for code, comment, keys, inside in old_lines:
        if not code.strip():
            waiting += [comment] if comment else []
            if waiting and not comment and not inside:
                above[0], waiting = [*above[0], *waiting, ""], []
            continue
        path = next(iter(keys), inside)
        row = rows.get(moved.get(path[:2], path[:2]) + path[2:], len(new_lines))
        if comment and keys and row < len(new_lines):
            beside[row] += f"  {comment}"
        elif comment and not code.strip(" \t[]{},"):
            waiting.append(comment)
        elif comment or (waiting and row == len(new_lines)):
            # Quote the old line, so that the comment can still be understood.
            waiting.append(f"# {''.join(filter(str.isprintable, code.strip()[:80]))}  {comment}".rstrip())
        above[row] += waiting
        waiting = []
    merged = [text for row, line in enumerate(new_lines) for text in (*above[row], line.code + beside[row])]
    return "\n".join([*merged, *above[len(new_lines)], *waiting]).rstrip() + "\n"


def _lines(text: str) -> Iterator[TomlLine]:
    """Split TOML at the line ends that are outside strings. Keys are compared in lower case."""
    code, comment, keys = [], "", dict[KeyPath, str]()
    table: KeyPath = ()
    key: KeyPath = ()
    brackets: list[tuple[str, KeyPath]] = []
    entries = Counter[KeyPath]()
    starts_outside = True
    for token in _TOKEN.finditer(text + "\n"):
        word = token[0]
        if token["comment"]:
            comment = word.rstrip()
        elif word != "\n":
            code.append(word)
        if token["key"]:
            key = (*(brackets[-1][1] if brackets else table), *_plain(token["key"]).split("."))
            keys[key] = _plain(token["value"])
        elif word in ("[", "{"):
            if word == "{" and brackets and brackets[-1][0] == "[":
                entries[key] += 1
                key = (*key, entries[key])
                keys[key] = ""
            brackets.append((word, key))
        elif word in ("]", "}") and brackets:
            brackets.pop()
            key = brackets[-1][1] if brackets else key
        elif word == "\n":
            line = "".join(code)
            if starts_outside and line.lstrip().startswith("["):
                table = ()
                for name in _plain(line).strip("[]").split("."):
                    table = (*table, entries[table], name) if entries[table] else (*table, name)
                if line.lstrip().startswith("[["):
                    entries[table] += 1
                    keys = {(*table, entries[table]): ""} | ({table: ""} if entries[table] == 1 else {})
                key = table = next(iter(keys), table)
                keys[table] = ""
            yield TomlLine(line, comment, keys, key)
            code, comment, keys, starts_outside = [], "", {}, not brackets


def _plain(text: str) -> str:
    return re.sub(r"""[\s"']""", "", text).lower()


def _match_entries(old: list[TomlLine], new: list[TomlLine]) -> dict[KeyPath, KeyPath]:
    """Pair each old entry of a list, such as an optimizer, with the most similar new one of its kind."""
    before, after = _entries(old), _entries(new)
    pairs = sorted(
        (len(was - now), -len(was), abs(i - j), source, target)
        for (i, (source, was)), (j, (target, now)) in product(
            enumerate(before.items()), enumerate(after.items())
        )
        if source[0] == target[0] and ("kind",) not in dict(was - now)
    )
    moved: dict[KeyPath, KeyPath] = {}
    for *_, source, target in pairs:
        if source not in moved and target not in moved.values():
            moved[source] = target
    return dict.fromkeys(before, ("", 0)) | moved


def _entries(lines: list[TomlLine]) -> dict[KeyPath, set[tuple[KeyPath, str]]]:
    entries = defaultdict(set)
    for line in lines:
        for path, value in line.keys.items():
            if path[1:] and isinstance(path[1], int):
                entries[path[:2]].add((path[2:], value))
    return entries
