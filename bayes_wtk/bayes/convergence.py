"""Whether a sample can be trusted. nutpie makes no checks of its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MAX_RHAT = 1.01
MIN_ESS = 400


@dataclass(frozen=True)
class Convergence:
    """The worst R-hat and bulk effective sample size, and the number of divergent transitions."""

    max_rhat: float
    min_ess: float
    divergences: int

    @classmethod
    def of(cls, draws: np.ndarray, diverging: np.ndarray) -> Convergence:
        """Check (chain, draw, quantity) draws. A lone chain's halves are compared."""
        from arviz_stats.base import array_stats  # slow to import, and a loaded fit needs none

        if len(draws) == 1:
            draws = draws[:, : draws.shape[1] // 2 * 2].reshape(2, -1, draws.shape[2])
        by_quantity = np.ascontiguousarray(np.moveaxis(draws, 2, 0))
        with np.errstate(all="ignore"):
            rhat, ess = array_stats.rhat(by_quantity), array_stats.ess(by_quantity)
        return cls(float(np.max(rhat)), float(np.min(ess)), int(diverging.sum()))

    @property
    def problems(self) -> list[str]:
        checks = [
            (self.divergences == 0, f"{self.divergences} transitions diverged"),
            (
                self.max_rhat <= MAX_RHAT,
                f"the chains disagree (R-hat {self.max_rhat:.3f}, above {MAX_RHAT})",
            ),
            (
                self.min_ess >= MIN_ESS,
                f"there are too few effective draws ({self.min_ess:.0f}, below {MIN_ESS})",
            ),
        ]
        return [problem for passed, problem in checks if not passed]

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def message(self) -> str:
        if self.ok:
            return (
                f"The sampler converged: no divergences, R-hat at most {self.max_rhat:.3f}, and "
                f"at least {self.min_ess:,.0f} effective draws."
            )
        return (
            f"The sampler did not converge: {'; '.join(self.problems)}. Do not rely on its "
            "intervals. Take more draws, make more weights static, or tighten the prior."
        )

    def __str__(self) -> str:
        return self.message
