"""The command line."""

import io
import signal
import sys
from collections.abc import Sequence

from gdsim.errors import InputError
from gdsim.files import end_process

BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Print an escape for a character that the terminal cannot show, such as "∇", and do not fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, end_process)
    try:
        from gdsim.cli.commands import app

        app(arguments, prog_name="gdsim")
    except (InputError, OSError) as error:
        print(f"gdsim: {error}".replace("\n", "\ngdsim: "), file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
