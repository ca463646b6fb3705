"""Running NUTS on a problem, and turning its draws into weights."""

from __future__ import annotations

import itertools
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import joblib
import numpy as np
import nutpie
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from bayes_wtk.bayes.convergence import MAX_RHAT, MIN_ESS, Convergence
from bayes_wtk.bayes.problem import Problem
from bayes_wtk.bayes.settings import Settings
from bayes_wtk.bayes.target import Target

MAX_KEPT_NUMBERS = 50_000_000
_WATCHED_WEIGHTS = 48
_TARGET_ACCEPT, _CURVED_TARGET_ACCEPT, _CAREFUL_TARGET_ACCEPT = 0.75, 0.9, 0.97
_LONGER = 4
# In seconds. Threads whose calls are shorter spend their time handing over the GIL.
_SHORTEST_PARALLEL_CALL = 2.5e-5
_STATS = {name: name for name in ("diverging", "energy", "step_size", "n_steps")} | {
    "depth": "tree_depth",
    "maxdepth_reached": "reached_max_treedepth",
    "mean_tree_accept": "acceptance_rate",
}


class Sample(NamedTuple):
    scales: np.ndarray  # (chain, draw, scale)
    weights: np.ndarray  # (chain, draw, weight), as `Problem.split` takes them
    stats: xr.Dataset
    convergence: Convergence
    thinning: int  # one draw in this many was kept

    def to_datatree(self, posterior: xr.Dataset, observed: xr.Dataset) -> xr.DataTree:
        """Join the labelled draws with the sampler's statistics, in ArviZ's layout."""
        about = xr.Dataset(
            attrs={"convergence": self.convergence.message, "thinning": self.thinning}
        )
        groups = {"/": about, "posterior": posterior, "sample_stats": self.stats}
        return xr.DataTree.from_dict({**groups, "observed_data": observed})


def sample(problem: Problem, settings: Settings, numbers_per_draw: int) -> Sample:
    """Draw from the posterior. The caller will store `numbers_per_draw` for each kept draw."""
    size = max(numbers_per_draw, problem.n_weights) * settings.chains
    n_kept = min(settings.draws, max(MAX_KEPT_NUMBERS // size, 1))
    thinning = math.ceil(settings.draws / n_kept)
    if thinning > 1:
        warnings.warn(
            f"To bound memory, one draw in {thinning} is kept. Convergence is judged on all draws.",
            stacklevel=4,
        )
    # One BLAS thread leaves the cores to the chains, and makes sums independent of their number.
    with threadpool_limits(1):
        target = Target(problem)
        accept = _CURVED_TARGET_ACCEPT if _is_curved(target) else _TARGET_ACCEPT
        result = _run(target, settings, accept, thinning)
        if _deserves_second_try(target, settings, first := result.convergence):
            del result
            # Shorter steps mend divergences, and a longer run mends slow mixing.
            accept = _CAREFUL_TARGET_ACCEPT if first.divergences else accept
            is_slow = first.min_ess < MIN_ESS or first.max_rhat > MAX_RHAT
            result = _run(target, settings, accept, thinning, _LONGER if is_slow else 1)
    if not result.convergence.ok:
        warnings.warn(result.convergence.message, ConvergenceWarning, stacklevel=4)
    return result


def _is_curved(target: Target) -> bool:
    """With few rows a step, the scales trade off along a curve, on which long steps diverge."""
    n_rows = target.pilot.data.totals[1]
    return target.is_collapsed and n_rows < 3 * math.prod(target.problem.path_shape)


def _deserves_second_try(target: Target, settings: Settings, first: Convergence) -> bool:
    """A run that was short by choice, or is costly and far from converging, is left as it is."""
    is_short = settings.draws * settings.chains < 5 * MIN_ESS
    return not first.ok and not is_short and (target.is_collapsed or first.min_ess > 50)


class _Recorder:
    """Stores each chain's draws as nutpie makes them.

    nutpie would hold every weight of every draw, warm-up included, several times over. It does not
    say which chain a callback serves, so each takes the next slot and reports that in the trace.
    """

    def __init__(self, target: Target, settings: Settings, thinning: int) -> None:
        self.target, self.tune, self.thinning = target, settings.tune, thinning
        problem, chains, draws = target.problem, settings.chains, settings.draws
        self.watched = _watched_weights(problem)
        self.scales = np.empty((chains, draws, len(problem.prior.floor)))
        self.traces = np.empty((chains, draws, len(self.watched)))
        self.weights = np.empty((chains, math.ceil(draws / thinning), problem.n_weights))
        self._slots = itertools.count()

    def for_next_chain(self, *_: int) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
        counter = itertools.count(-self.tune)
        slot, rng = -1, np.random.default_rng(0)

        def record(point: np.ndarray) -> dict[str, np.ndarray]:
            nonlocal slot, rng
            index = next(counter)
            if index == 0:  # the chain's position is a seed that no thread's timing can change
                slot, rng = next(self._slots), np.random.default_rng(point.view(np.uint64))
            if index >= 0:
                self.scales[slot, index], drawn = self.target.unpack(point, rng)
                self.traces[slot, index] = drawn[self.watched]
                if index % self.thinning == 0:
                    self.weights[slot, index // self.thinning] = drawn
            return {"place": np.array([slot, index], dtype=float)}

        return record


def _run(
    target: Target, settings: Settings, accept: float, thinning: int, stride: int = 1
) -> Sample:
    """Run `stride` iterations for each draw, and keep one draw in `thinning`."""
    settings, every = settings._replace(draws=settings.draws * stride), thinning * stride
    recorder = _Recorder(target, settings, every)
    model = from_pyfunc(
        target.n_free + target.n_z,
        lambda: target.log_density,
        recorder.for_next_chain,
        [np.dtype(float)],
        [(2,)],
        ["place"],
        make_initial_point_fn=target.start,
    )
    cores = joblib.effective_n_jobs(-1 if settings.n_jobs is None else settings.n_jobs)
    is_slow = target.seconds_per_call() > _SHORTEST_PARALLEL_CALL
    trace = _nuts(model, settings, accept, min(cores, settings.chains) if is_slow else 1)
    places = np.asarray(trace["posterior/place"], int)
    slots = places[:, 0, 0]
    if (places[..., 1] != np.arange(settings.draws)).any() or len(set(slots)) < len(slots):
        raise RuntimeError("nutpie did not hand over each draw once and in order.")
    scales, weights = recorder.scales[slots], recorder.weights[slots]
    stats = trace["sample_stats"].to_dataset()[list(_STATS)].rename(_STATS).drop_attrs()
    checked = np.dstack([scales[..., target.problem.prior.free], recorder.traces[slots]])
    convergence = Convergence.of(checked, stats["diverging"].values)
    stats = stats.thin(draw=every).assign_coords(draw=np.arange(weights.shape[1]))
    del recorder.weights  # nutpie keeps its callbacks alive
    return Sample(scales[:, ::every], weights, stats, convergence, thinning)


def _nuts(model: Any, settings: Settings, accept: float, cores: int) -> xr.DataTree:
    total = settings.chains * (settings.tune + settings.draws)
    with tqdm(total=total, desc="Sampling", disable=None, leave=False, file=sys.stderr) as bar:
        # A blocking call would swallow Ctrl-C, and return half a sample.
        sampler = nutpie.sample(
            model,
            draws=settings.draws,
            tune=settings.tune,
            chains=settings.chains,
            cores=cores,
            seed=settings.seed,
            target_accept=accept,
            # The target is nearly normal; integrating that part exactly allows far longer steps.
            exact_normal_trajectory=True,
            max_step_size=1.2,  # near π, a step only flips the sign, and magnitudes never mix
            save_warmup=False,
            blocking=False,
            progress_bar=False,
            progress_callback=lambda chains: bar.update(
                sum(chain.finished_draws for chain in chains) - bar.n
            ),
        )
        try:
            return sampler.wait()
        except KeyboardInterrupt:
            sampler.cancel()
            raise


def _watched_weights(problem: Problem) -> np.ndarray:
    """Return the weights whose chains are checked: each path at a few steps, and static ones."""

    def spaced(size: int, count: int) -> np.ndarray:
        return np.unique(np.linspace(0, size - 1, min(size, count)).astype(int))

    path, static = problem.split(np.arange(problem.n_weights))
    steps = spaced(len(path), max(2, _WATCHED_WEIGHTS // max(path[0].size, 1)))
    return np.append(path[steps], static.ravel()[spaced(static.size, _WATCHED_WEIGHTS)])
