"""Large jobs: refusing those that memory cannot hold, and showing the progress of the rest."""

from __future__ import annotations

from collections.abc import Iterable

from tqdm import tqdm

MAX_GIGABYTES = 8
MAX_NUMBERS = MAX_GIGABYTES * 10**9 // 8
_QUIET_SECONDS = 1


def check_memory(n_numbers: float, what: str, remedy: str) -> None:
    """Raise if the floats that `what` holds at once, working copies included, pass the limit."""
    if n_numbers > MAX_NUMBERS:
        raise ValueError(
            f"{what} would need about {8e-9 * n_numbers:,.1f} GB, and the limit is "
            f"{MAX_GIGABYTES} GB. {remedy}"
        )


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Yield `items`, with a bar on a terminal once they have taken a second."""
    return tqdm(items, label, total, leave=False, disable=None, delay=_QUIET_SECONDS)
