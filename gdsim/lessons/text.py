"""A lesson's prose: paragraphs with LaTeX between dollars and emphasis between stars."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gdsim.errors import InputError

Kind = Literal["text", "bold", "italic", "math", "display"]


class Span(NamedTuple):
    kind: Kind
    text: str

    @property
    def is_formula(self) -> bool:
        return self.kind in ("math", "display")


_LATEX = r"(?:\\.|[^$\\])++"
# A star beside a space is a plain star, as in 2 * 3.
_STRESSED = rf"(?! )(?:\\.|\${_LATEX}\$|[^*$\\])++(?<! )"
_MARKUP = re.compile(
    rf"\\(?P<escaped>[$*])| ?\$\$(?P<display>{_LATEX})\$\$ ?|\$(?P<math>{_LATEX})\$|(?P<stray>\$)"
    rf"|\*\*(?P<bold>{_STRESSED})\*\*|\*(?P<italic>{_STRESSED})\*"
)
# The control characters that TOML's double quotes produce from \beta, \frac, \rho, \theta and \nabla.
_LOST_BACKSLASH = re.compile(r"[\b\f\r]|\t(?:heta|au|imes|ilde|ext)\b|\n(?:abla|u)\b")


def paragraphs(text: str) -> list[list[Span]]:
    """Split at blank lines, and each paragraph into spans. Any other run of white space is one space."""
    if _LOST_BACKSLASH.search(text):
        raise InputError("double quotes have swallowed a backslash; put text with LaTeX in 'single quotes'")
    blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n", text))
    return [_joined(_spans(block, "text")) for block in blocks if block]


def _spans(text: str, plain: Kind) -> Iterator[Span]:
    done = 0
    for mark in _MARKUP.finditer(text):
        yield Span(plain, text[done : mark.start()])
        done = mark.end()
        match mark.lastgroup:
            case "escaped":
                yield Span(plain, mark["escaped"])
            case "bold" | "italic" as stress:
                yield from _spans(mark[stress], stress)
            case "math" | "display" as maths if mark[maths].strip():
                yield Span(maths, mark[maths].strip())
            case _:
                place = text[mark.start() :][:30].strip()
                raise InputError(f"an unbalanced or empty $ at '{place}'; write \\$ for a dollar sign")
    yield Span(plain, text[done:])


def _joined(spans: Iterator[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1].kind == span.kind and not span.is_formula:
            joined[-1] = Span(span.kind, joined[-1].text + span.text)
        elif span.text:
            joined.append(span)
    return joined
