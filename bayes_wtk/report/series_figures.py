"""The series themselves, and the spectrum of their kernel."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayes_wtk.report.style import PALETTE, colors, panels, plain, styled, thinned

_SERIES_PER_CLASS = 8


@styled
def plot_classes(collection: np.ndarray, labels: Any, channel: int = 0) -> Figure:
    """Draw the first few series of each class of a (series, channel, time) collection."""
    figure, (axes,) = panels()
    labels, positions, key = np.asarray(labels), thinned(collection.shape[2]), {}
    by_class = colors(np.unique(labels))
    for label, color in by_class.items():
        shown = collection[labels == label, channel][
            : max(2, 2 * _SERIES_PER_CLASS // len(by_class))
        ]
        lines = axes.plot(positions, shown[:, positions].T, color=color, alpha=0.6, linewidth=0.8)
        key[plain(label, 14)] = lines[0]
    title = "Training series" + (f", channel {channel}" if collection.shape[1] > 1 else "")
    axes.set(title=title, xlabel="position")
    if len(key) <= len(PALETTE):
        figure.legend(key.values(), key, loc="outside right upper", title="class", handlelength=1)
    return figure


@styled
def plot_spectrum(eigenvalues: np.ndarray, title: str = "Spectrum of the kernel") -> Figure:
    """Draw a kernel's eigenvalues by size. An ordinary SVM cannot use the negative ones."""
    figure, (axes,) = panels()
    values = eigenvalues[np.argsort(-np.abs(eigenvalues))]
    rank = np.arange(1, len(values) + 1)
    for sign, name, color in ((1, "positive", PALETTE[0]), (-1, "negative", PALETTE[1])):
        own = sign * values > 0
        axes.semilogy(rank[own], sign * values[own], ".", c=color, label=f"{own.sum()} {name}")
    axes.set(title=plain(title), xlabel="rank", ylabel="size of eigenvalue", xmargin=0.03)
    axes.minorticks_off()
    axes.legend()
    return figure
