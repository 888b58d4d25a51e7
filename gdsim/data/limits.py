"""The sizes beyond which a training problem is refused."""

from gdsim.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 60_000_000
MAX_CLASSES = 200
MAX_CATEGORIES = 1_000
MAX_INPUTS = 5_000
MAX_WEIGHTS = 100_000
MAX_HESSIAN_WEIGHTS = 200
# Rows of a batch × weights × units.
MAX_HESSIAN_WORK = 200_000_000
MAX_POINTS = 20_000
MAX_PASTED = 5_000_000
MAX_MAGNITUDE = 1e100


def refuse_beyond(limit: int, count: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}{advice and '; '}{advice}")
