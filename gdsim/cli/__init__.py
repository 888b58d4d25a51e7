"""The command line."""

import io
import sys
from collections.abc import Sequence

from gdsim.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label or a "∇" that the terminal cannot spell must not cost the whole table.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from gdsim.cli.commands import app

        app(arguments, prog_name="gdsim")
    except (InputError, OSError) as error:
        print(f"gdsim: {error}".replace("\n", "\ngdsim: "), file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
