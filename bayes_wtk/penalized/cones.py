"""The interior-point iterates of Σ‖v‖ = min Σt over the cones ‖v‖ <= t, with duals ‖y‖ <= 1.

Linearising complementarity at a `target` gap for each cone ties the two steps together:

    Δy = C (Δv - shift),      C = diag(diagonal) - spike spikeᵀ within each cone
"""

from __future__ import annotations

import numpy as np


class Intervals:
    """Cones of one parameter: v = up - down, with the dual slacks 1 - y and 1 + y."""

    spike = None
    d_parts: np.ndarray
    d_slacks: np.ndarray

    def __init__(self, v: np.ndarray, gap: float) -> None:
        t = gap / 2 + np.hypot(gap / 2, v)
        # The part of t ± v that cancels is taken from their product, t·gap.
        larger = t + np.abs(v)
        smaller = t * gap / larger
        self.parts = np.where(v > 0, [larger, smaller], [smaller, larger]) / 2
        self.slacks = gap / 2 / self.parts
        self.count = len(v)

    @property
    def dual(self) -> np.ndarray:
        return (self.slacks[1] - self.slacks[0]) / 2

    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each parameter's t and dual slack. In the limit, one of the two vanishes."""
        return self.parts[0] + self.parts[1], self.slacks[0] * self.slacks[1]

    def gap(self, step: float = 0.0) -> float:
        """Return the duality gap, after a step along the last direction."""
        if step == 0:
            return float(np.vdot(self.parts, self.slacks))
        return float(np.vdot(self.parts + step * self.d_parts, self.slacks + step * self.d_slacks))

    def bound(self) -> float:
        return float(self.parts.sum())

    def linearize(self) -> None:
        self.ratios = self.parts / self.slacks
        self.diagonal = 1 / (self.ratios[0] + self.ratios[1])

    def aim(self, target: float | None) -> np.ndarray:
        """Return C·shift: for a gap of zero or, correcting the last direction, for `target`."""
        self.shifts = -self.parts
        if target is not None:
            self.shifts += (target / 2 - self.d_parts * self.d_slacks) / self.slacks
        self.shift = self.shifts[0] - self.shifts[1]
        return self.diagonal * self.shift

    def follow(self, dv: np.ndarray) -> float:
        """Complete the direction that has this Δv. Return 1 / (the step that leaves the cones)."""
        self.d_slacks = self.diagonal * (dv - self.shift) * _SIGNS
        self.d_parts = self.shifts - self.ratios * self.d_slacks
        return -min((self.d_parts / self.parts).min(), (self.d_slacks / self.slacks).min())

    def move(self, step: float) -> None:
        self.parts += step * self.d_parts
        self.slacks += step * self.d_slacks


_SIGNS = np.array([[-1.0], [1.0]])
_Vector = tuple[np.ndarray, np.ndarray]  # a head for each cone, and a tail for each parameter


class Balls:
    """Second-order cones x = (t, v) and z = (1, -y), under the Nesterov-Todd scaling W²z = x.

    With J = diag(1, -I), W² = η²(2wwᵀ - J). The methods are those of `Intervals`.
    """

    def __init__(self, v: np.ndarray, gap: float, members: np.ndarray) -> None:
        self.members, self.v = members, v.copy()
        self.t = gap / 2 + np.sqrt(gap**2 / 4 + self._dot(v, v))
        self.dual = v / self.t[members]
        self.count = len(self.t)

    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.t[self.members], 1 - self._dot(self.dual, self.dual)[self.members]

    def gap(self, step: float = 0.0) -> float:
        if step == 0:
            return float(self.t.sum() - self.v @ self.dual)
        coupling = (self.v + step * self.dv) @ (self.dual + step * self.dy)
        return float((self.t + step * self.dt).sum() - coupling)

    def bound(self) -> float:
        return float(self.t.sum())

    def linearize(self) -> None:
        t, v, y, each = self.t, self.v, self.dual, self.members
        self.det_x = np.maximum(t**2 - self._dot(v, v), 1e-16 * t**2)
        self.det_z = np.maximum(1 - self._dot(y, y), 1e-16)
        x_norm, z_norm = np.sqrt(self.det_x), np.sqrt(self.det_z)
        length = np.sqrt(2 + 2 * np.maximum((t - self._dot(v, y)) / (x_norm * z_norm), 1))
        self.w0 = (t / x_norm + 1 / z_norm) / length
        self.w = (v / x_norm[each] + y / z_norm[each]) / length[each]
        self.eta = np.sqrt(x_norm / z_norm)
        self.diagonal = self.eta[each] ** -2
        self.spike = self.w * (np.sqrt(2 / (1 + 2 * self._dot(self.w, self.w))) / self.eta)[each]

    def aim(self, target: float | None) -> np.ndarray:
        self.shift_t, self.shift = -self.t, -self.v
        if target is not None:
            each = self.members
            a0, a = self._scale((self.dt, self.dv), -1)
            b0, b = self._scale((np.zeros(self.count), -self.dy), 1)
            c0, c = target - a0 * b0 - self._dot(a, b), -a0[each] * b - b0[each] * a
            # Divide c by the scaled point Wz, in the cone's Jordan algebra.
            p0, p = self._scale((np.ones(self.count), -self.dual), 1)
            q0 = (p0 * c0 - self._dot(p, c)) / np.sqrt(self.det_x * self.det_z)
            head, tail = self._scale((q0, (c - q0[each] * p) / p0[each]), 1)
            self.shift_t, self.shift = head - self.t, tail - self.v
        return self._curve(self.shift)

    def follow(self, dv: np.ndarray) -> float:
        self.dv, self.dy = dv, self._curve(dv - self.shift)
        along = self._dot(self.w, dv - self.shift) / (1 + 2 * self._dot(self.w, self.w))
        self.dt = self.shift_t + 2 * self.w0 * along
        primal = self._exit(self.det_x, (self.t, self.v), (self.dt, dv))
        dual = self._exit(self.det_z, (np.ones(1), self.dual), (np.zeros(1), self.dy))
        return max(primal, dual)

    def move(self, step: float) -> None:
        self.t += step * self.dt
        self.v += step * self.dv
        self.dual += step * self.dy

    def _dot(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.bincount(self.members, a * b)

    def _curve(self, values: np.ndarray) -> np.ndarray:
        return self.diagonal * values - self.spike * self._dot(self.spike, values)[self.members]

    def _scale(self, vector: _Vector, power: int) -> _Vector:
        """Multiply by W (power 1) or its inverse (power -1)."""
        head, tail = vector
        along, eta = self._dot(self.w, tail), self.eta**power
        tail = tail + self.w * (power * head + along / (1 + self.w0))[self.members]
        return eta * (self.w0 * head + power * along), eta[self.members] * tail

    def _exit(self, det: np.ndarray, point: _Vector, direction: _Vector) -> float:
        a = direction[0] ** 2 - self._dot(direction[1], direction[1])
        b = point[0] * direction[0] - self._dot(point[1], direction[1])
        return float(((np.sqrt(np.maximum(b**2 - a * det, 0)) - b) / det).max())
