"""Copy the `#` comments of a TOML file into the text that replaces it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable, Table

from gdsim.settings import lower_keys

# Where a value is in the file, in lower case, such as ("optimizers", 2, "lr").
KeyPath = tuple[str | int, ...]
# A line's key, its code and its comment. A blank line, or a comment on its own, has no key.
TomlLine = tuple[KeyPath, str, str]

# tomlkit needs more than a second for each MB, so pasted tables are emptied before it reads the file.
_LONG_STRING = r'(?<== )"(?:[^"\\\n]|\\.){2000,}+"'
_BETWEEN_ITEMS = re.compile(r"(?:[\s,]|#.*)*")


def with_comments(new: str, data: Mapping[str, Any], old: str) -> str:
    """Add the comments of `old` to `new`, which is `data` from tomli-w. Those of a removed key go last."""
    try:
        document = tomlkit.parse(re.sub(_LONG_STRING, '""', old))
    except (TOMLKitError, RecursionError):
        return "\n".join([new, *re.findall(r"#[^\x00-\x1f\x7f]*", old)]).rstrip() + "\n"
    lines = new.removesuffix("\n").split("\n")
    rows, end = _rows(lines), len(lines)
    moved = _match_optimizers(lower_keys(document.unwrap()).get("optimizers"), data.get("optimizers"))
    above: dict[int, list[str]] = defaultdict(list)
    waiting: list[str] = []
    in_header = True
    for path, code, comment in _table_lines(document.body, ()):
        if not path:
            waiting += [comment] if comment else []
            if waiting and not comment and in_header:
                above[0], waiting = [*above[0], *waiting, ""], []
            continue
        in_header, path = False, moved.get(path[:2], path[:2]) + path[2:]
        # An item of a list has no row of its own, so its comment goes above the list.
        row = rows.get(path, rows.get(path[:-1], end) if isinstance(path[-1], int) else end)
        if comment and path in rows:
            lines[row] += f"  {comment}"
        elif comment or (waiting and row == end):
            # Quote the old line, so that the comment can still be understood.
            waiting.append(f"# {''.join(filter(str.isprintable, code[:80]))}  {comment}".rstrip())
        above[row], waiting = above[row] + waiting, []
    merged = [text for row, line in enumerate(lines) for text in (*above[row], line)]
    return "\n".join([*merged, "", *above[end], *waiting]).rstrip() + "\n"


def _table_lines(body: list[Any], path: KeyPath) -> Iterator[TomlLine]:
    for key, item in body:
        if key is None:
            yield (), "", item.as_string().lstrip(", \t").strip()
        elif isinstance(item, AoT):
            for index, entry in enumerate(item.body):
                yield from _lines(entry, (*path, key.key.lower(), index), f"[[{key.key}]]")
        else:
            code = f"[{key.key}]" if isinstance(item, Table) else f"{key.key} = {item.as_string()}"
            yield from _lines(item, (*path, key.key.lower()), _shortened(code))


def _lines(item: Any, path: KeyPath, code: str) -> Iterator[TomlLine]:
    if not (isinstance(item, Table) and item.is_super_table()):
        yield path, code, item.trivia.comment.strip()
    if isinstance(item, Table | InlineTable):
        yield from _table_lines(item.value.body, path)
    elif isinstance(item, Array) and "#" in (text := item.as_string()):
        # tomlkit has no public access to the comments in a list, so read the text between its items.
        position, inner = 1, path
        for index, part in enumerate([*map(tomlkit.item, item), None]):
            gap = next(_BETWEEN_ITEMS.finditer(text, position))[0]
            beside, *below = (line.lstrip(", \t").strip() for line in gap.split("\n"))
            yield inner, code, beside
            yield from (((), "", comment) for comment in below if comment)
            if part is not None:
                inner, code = (*path, index), _shortened(f"{part.as_string()},")
                position += len(gap) + len(part.as_string())
                yield from _lines(part, inner, code)


def _shortened(code: str) -> str:
    return re.sub(r"(?s)[#\n].*", "…", code) if "\n" in code else code


def _rows(lines: list[str]) -> dict[KeyPath, int]:
    """The row of each key. tomli-w writes each header and key at the start of a line."""
    rows: dict[KeyPath, int] = {}
    table: KeyPath = ()
    entries = Counter[KeyPath]()
    for row, line in enumerate(lines):
        if line.startswith("["):
            table = ()
            for name in line.strip("[]").lower().split("."):
                table = (*table, entries[table] - 1, name) if entries[table] else (*table, name)
            rows.setdefault(table, row)
            if line.startswith("[["):
                entries[table] += 1
                table = (*table, entries[table] - 1)
                rows[table] = row
        elif line[:1].strip():
            rows[(*table, line.partition(" = ")[0].strip('"').lower())] = row
    return rows


def _match_optimizers(old: Any, new: Any) -> dict[KeyPath, KeyPath]:
    """Pair each old optimizer with the most similar new one of its kind."""
    before, after = _settings(old), _settings(new)
    pairs = sorted(
        (len(was - now), -len(was), abs(i - j), i, j)
        for (i, was), (j, now) in product(enumerate(before), enumerate(after))
        if "kind" not in dict(was - now)
    )
    moved: dict[int, int] = {}
    for *_, i, j in pairs:
        if i not in moved and j not in moved.values():
            moved[i] = j
    return {("optimizers", i): ("optimizers", moved[i]) if i in moved else ("",) for i in range(len(before))}


def _settings(optimizers: Any) -> list[set[tuple[str, str]]]:
    tables = [each for each in optimizers if isinstance(each, dict)] if isinstance(optimizers, list) else []
    return [{(key.lower(), str(value).lower()) for key, value in table.items()} for table in tables]
