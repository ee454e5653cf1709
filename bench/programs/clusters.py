"""k-means and principal components with NumPy, written as people do: with large temporaries."""
from typing import Any

import numpy


def load(count: int) -> Any:
    return numpy.random.default_rng(1).normal(size=(count, 16)) + numpy.arange(count)[:, None] % 8


def assign(points: Any, centres: Any) -> Any:
    return ((points[:, None, :] - centres) ** 2).sum(axis=2).argmin(axis=1)


def main() -> None:
    points = load(60_000)
    centres, order = points[:8].copy(), numpy.argsort(points, axis=0)
    rows = [numpy.concatenate([row] * 8) for row in points[:20_000]]
    for _ in range(8):
        labels = assign(points, centres)
        centres = numpy.array([points[labels == label].mean(axis=0) for label in range(8)])
    print(numpy.linalg.eigvalsh(numpy.cov(points.T))[-1], order[0, 0], len(rows))


main()
