"""Timing and tables, shared by the benchmarks. Run each as `python -m benchmarks.NAME`."""

import time
from collections.abc import Callable, Iterable, Sequence


def timed[T](work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the shortest wall-clock time of `repeats` calls, in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(_cell(value) for value in row) + " |", flush=True)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
