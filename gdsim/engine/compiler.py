"""Choosing between NumPy and a compiled kernel, and compiling in the background."""

import atexit
import os
import threading
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gdsim.engine.tracing import Structure, Untraceable
from gdsim.errors import InputError, unknown
from gdsim.expressions import in_order
from gdsim.optimizers import Optimizer
from gdsim.problems.surface import Surface
from gdsim.problems.surface.formula import Formula

if TYPE_CHECKING:
    from gdsim.engine.kernel import Kernel

COMPILER = "gdsim compiler"
ENGINES = ("auto", "numpy", "numba")
# Compiling starts once NumPy has spent this long on a rule and a formula, so one small map never pays for it.
PATIENCE_SECONDS = 0.5

_SAFE = {"constant", "variable", "add", "subtract", "multiply", "negative", "absolute", "sin", "cos", "tanh"}

# The process crashes if it ends while a thread is inside LLVM, so it takes this lock first.
# Joining the thread instead would delay the exit by up to two seconds.
_IN_LLVM = threading.RLock()
atexit.register(_IN_LLVM.acquire)


@cache
def _guard_llvm() -> None:
    from llvmlite.binding.ffi import register_lock_callback

    register_lock_callback(_IN_LLVM.acquire, _IN_LLVM.release)


@lru_cache(maxsize=64)
def is_always_finite(formula: Formula) -> bool:
    """Whether it is finite at every ordinary point, so that a run cannot diverge without going far."""
    nodes = in_order([formula.value])
    return all(n.operation in _SAFE or (n.operation == "divide" and n.arguments[1].number) for n in nodes)


class Engine:
    """For one rule on one formula. NumPy serves while `kernel` is None."""

    def __init__(
        self, structure: Structure, formula: Formula, noisy: bool, varied: tuple[str, ...], mode: str
    ) -> None:
        self.kernel: Kernel | None = None
        self._recipe = structure, formula, noisy, varied
        self._spent, self._wanted = 0.0, threading.Lock()
        if mode != "auto":
            self._wanted.acquire()
        if mode == "numba":
            self._compile()

    def note_use(self, seconds: float) -> None:
        self._spent += seconds
        if self._spent > PATIENCE_SECONDS and self._wanted.acquire(blocking=False):
            threading.Thread(target=self._compile_if_possible, name=COMPILER, daemon=True).start()

    def _compile(self) -> None:
        with _IN_LLVM:
            _guard_llvm()
        from gdsim.engine.kernel import Kernel

        with suppress(Untraceable):
            self.kernel = Kernel(*self._recipe, finite=is_always_finite(self._recipe[1]))

    def _compile_if_possible(self) -> None:
        # numba refuses to load beside a NumPy newer than it knows.
        with suppress(ImportError):
            self._compile()


_engines = lru_cache(maxsize=64)(Engine)


def engine_for(optimizer: Optimizer, surface: Surface, varied: tuple[str, ...]) -> Engine:
    mode = os.environ.get("GDSIM_ENGINE") or "auto"
    if mode not in ENGINES:
        raise InputError(f"GDSIM_ENGINE: {unknown('engine', mode, ENGINES)}")
    if mode != "numpy" and not find_spec("numba"):
        if mode == "numba":
            raise InputError("GDSIM_ENGINE: numba is not installed; install gdsim[fast]")
        mode = "numpy"
    return _engines(Structure.of(optimizer, varied), surface.formula, bool(surface.noise), varied, mode)
