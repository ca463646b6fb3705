"""Posterior draws of the weights at any time: seen, in a gap, earlier or later.

Between neighbours a < t < b, each draw's walk is a Brownian bridge:

    β_t ~ N(β_a + f (β_b - β_a),  step_scale² · f (b - t)),    f = (t - a) / (b - a)

Beyond either end it goes on as a random walk from that end.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np


def unit_draws(rng: np.random.Generator, n_draws: int, n_classes: int, size: int) -> np.ndarray:
    """Return (draw, class, size) standard normals; for several classes, their differences are."""
    z = rng.standard_normal((n_draws, n_classes, size))
    return z if n_classes == 1 else (z - z.mean(axis=1, keepdims=True)) / np.sqrt(2)


def weights_at(
    times: np.ndarray,
    positions: np.ndarray,
    weights: np.ndarray,
    step_scale: np.ndarray,
    rng: np.random.Generator,
    *,
    joint: bool,
    center: np.ndarray,
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each index of the sorted, distinct `times`, with (draw, class, feature) weights there.

    `weights` (draw, class, step, feature) are known at `positions`; `step_scale` is (draw,
    feature). With `joint`, a draw is one walk through all the times. Without, each time's draws are
    right on their own, and do not depend on which other times are asked for. The first step scale
    is that of the level at the features `center`.
    """

    def steps() -> np.ndarray:
        moves = unit_draws(rng, len(weights), weights.shape[1], len(center)) * step_scale[:, None]
        moves[..., 0] -= moves @ center
        return moves

    shared = steps()
    following = np.searchsorted(positions, times)
    n_earlier = int(np.sum(times < positions[0]))
    interval = None
    for index in [*range(n_earlier - 1, -1, -1), *range(n_earlier, len(times))]:
        time, after = times[index], following[index]
        if after < len(positions) and positions[after] == time:
            yield index, weights[:, :, after]
            continue
        if not joint or interval != after:
            interval, before = after, max(after - 1, 0)
            known_at, known = positions[before], weights[:, :, before]
        variance = abs(time - known_at)
        if 0 < after < len(positions):
            fraction = variance / (positions[after] - known_at)
            known = known + fraction * (weights[:, :, after] - known)
            variance *= 1 - fraction
        known_at, known = time, known + np.sqrt(variance) * (steps() if joint else shared)
        yield index, known
