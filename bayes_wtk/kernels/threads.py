"""Keeping BLAS out of the way of the tiles' threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes milliseconds, so it is done once.
_controller = cache(ThreadpoolController)


def single_blas_thread[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` on one BLAS thread: on its small matrices, more only spin and collide."""

    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> R:
        with _controller().limit(limits=1, user_api="blas"):
            return function(*args, **kwargs)

    return limited
