"""Bray-Curtis distances and PERMANOVA in scikit-bio, with the compiled routines of scikit-bio-binaries."""

import numpy as np
from harness import Doubles, Ours, Row, Theirs, require, require_close, timed
from skbio.binaries import available
from skbio.diversity import beta_diversity
from skbio.stats.distance import permanova

PERMUTATIONS = 9999


def run_permanova(counts: Doubles) -> tuple[float, float]:
    """The pseudo-F and the p-value."""
    distances = beta_diversity("braycurtis", counts / counts.sum(axis=1, keepdims=True), validate=False)
    result = permanova(distances, np.arange(len(counts)) % 2, permutations=PERMUTATIONS, seed=1)
    return float(result["test statistic"]), float(result["p-value"])


def compare_permanova(ours: Ours) -> Theirs:
    require(available(), "libskbb.so did not load, so scikit-bio would use its slower routines")
    counts = np.ascontiguousarray(ours.matrix("counts"))
    seconds, (pseudo_f, p_value) = timed(lambda: run_permanova(counts))
    require_close("R squared", ours.counters["r_squared"], pseudo_f / (pseudo_f + len(counts) - 2), 1e-8)
    # The permutations differ, so the p-values agree only to Monte Carlo error: here four standard errors.
    note = f"p {ours.counters['p_value']:.3f} and {p_value:.3f}"
    require(abs(ours.counters["p_value"] - p_value) <= 4 * np.sqrt(2 * p_value * (1 - p_value) / PERMUTATIONS), note)
    return Theirs(seconds, note)


ROWS = [
    Row(f"samples_{count}", f"permanova/permanova/{count}/1", "scikit-bio", 2, compare_permanova)
    for count in (200, 2000)
]
