"""The PyTensor Op that puts a compiled log density into a PyMC model."""

from __future__ import annotations

import hashlib
from importlib.resources import files
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from bayes_wtk.bayes import densities


class LogDensity(Op):
    """Call the kernel of `densities` called `name` on (scales, z, *data).

    The outputs are the value and its gradients in log scales and in z. Only the value can be
    differentiated, which costs nothing more.
    """

    __props__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def make_node(self, *inputs: Any) -> Apply:
        variables = [pt.as_tensor_variable(value) for value in inputs]
        return Apply(self, variables, [pt.dscalar(), pt.dvector(), pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        for cell, value in zip(outputs, getattr(densities, self.name)(*inputs), strict=True):
            cell[0] = np.asarray(value)

    def infer_shape(self, node: Apply, input_shapes: Any) -> list[Any]:
        return [(), input_shapes[0], input_shapes[1]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        scales, _, *data = inputs
        by_scale = outputs[1] / pt.maximum(scales, 1e-300)
        by_data = [grad_not_implemented(self, 2 + i, value) for i, value in enumerate(data)]
        return [cotangents[0] * by_scale, cotangents[0] * outputs[2], *by_data]


@register_funcify_default_op_cache_key(LogDensity)
def _compile_log_density(op: LogDensity, node: Apply, **kwargs: Any) -> tuple[Any, int]:
    density = getattr(densities, op.name)

    @numba_njit
    def log_density(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        value, by_scale, by_z = density(*inputs)
        return np.array(value), by_scale, by_z

    return log_density, _source_version()


def _source_version() -> int:
    """Hash the kernels' source, which PyTensor's cache key leaves out."""
    digest = hashlib.sha256()
    for package in ("bayes_wtk.statespace", "bayes_wtk.bayes"):
        for file in sorted(files(package).iterdir(), key=lambda file: file.name):
            if file.name.endswith(".py"):
                digest.update(file.read_bytes())
    return int.from_bytes(digest.digest()[:7])
