"""The two-group test at n = 2,000 with 9,999 permutations, as one NumPy matrix product."""

import numpy as np
from harness import Doubles, Ours, Row, Theirs, require, require_close, timed

SAMPLES = 2000
PERMUTATIONS = 9999


def mmd_test(gram: Doubles) -> tuple[float, float]:
    weights = np.tile(np.where(np.arange(SAMPLES) % 2 == 0, 2.0, -2.0) / SAMPLES, (PERMUTATIONS + 1, 1))
    np.random.default_rng(1).permuted(weights[1:], axis=1, out=weights[1:])
    values = np.einsum("ij,ij->i", weights @ gram, weights)
    return float(values[0]), float(np.mean(values >= values[0]))


def product(ours: Ours) -> Theirs:
    t = np.sin(np.arange(SAMPLES, dtype=float) ** 2)
    gram = np.exp(-np.abs(t[:, None] - t[None, :]))
    seconds, (statistic, p_value) = timed(lambda: mmd_test(gram))
    require_close("the statistic", ours.counters["statistic"], statistic, 1e-8)
    # The permutations differ, so the p-values agree only to Monte Carlo error: here four standard errors.
    note = f"p {ours.counters['p_value']:.3f} and {p_value:.3f}"
    require(abs(ours.counters["p_value"] - p_value) <= 4 * np.sqrt(2 * p_value * (1 - p_value) / PERMUTATIONS), note)
    return Theirs(seconds, note)


ROWS = [Row("two_groups", "mmd/mmd/two_groups_of_2000/threads:1", "NumPy", 3, product)]
