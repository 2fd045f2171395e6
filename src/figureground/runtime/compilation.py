"""The ``kernel`` decorator, for functions that numba compiles on first call."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event

from figureground.runtime.kernel_cache import KernelCache


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile ``function`` on first call, and cache the code if a cache directory is writable."""
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True
    )(function)
    with suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Logs one warning when the first kernel starts to compile."""

    has_logged = False

    def on_start(self, start_event: Any) -> None:
        module_name = start_event.data["dispatcher"].__module__
        if not self.has_logged and module_name.startswith("figureground"):
            self.has_logged = True
            logging.getLogger("figureground").warning(
                "figureground: compiling kernels for this machine; later runs use the cache"
            )

    def on_end(self, end_event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())
