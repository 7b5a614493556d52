"""LinDA and scikit-bio's ANCOM-BC on the studies that differential_abundance.cpp wrote.

Both test the features in a tenth of the samples, with Benjamini and Hochberg's adjustment. lichen tests more.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from harness import Doubles, Ours, Row, Theirs, require, run_r
from skbio.stats.composition import ancombc

DESIGNS = ("plain", "shallow", "bloom", "confounder", "subjects", "clades")
# The values of Implant in tests/support/implanted_studies.hpp.
UNCHANGED, THINNED, REMOVED = 0, 1, 2


def count_studies(ours: Ours) -> int:
    return len(list(ours.folder.glob("counts*")))


def run_linda(ours: Ours, formula: str) -> tuple[float, list[Doubles]]:
    (ours.folder / "formula").write_text(f"~ {formula}\n")
    seconds, *q_values = run_r("linda.R", ours)
    sizes = [ours.matrix(f"implants{number}").size for number in range(count_studies(ours))]
    return seconds, np.split(np.array(q_values), np.cumsum(sizes)[:-1])


def run_ancombc(ours: Ours, formula: str) -> tuple[float, list[Doubles]]:
    seconds = 0.0
    q_values = []
    for number in range(count_studies(ours)):
        counts = pd.DataFrame(ours.matrix(f"counts{number}"))
        design = pd.DataFrame(ours.matrix(f"design{number}"), columns=["group", "batch", "subject"])
        start = time.perf_counter()
        result = ancombc(counts.loc[:, (counts > 0).mean() >= 0.1] + 1, design, formula, p_adjust="bh")
        seconds += time.perf_counter() - start
        q_values.append(result.xs("group", level="Covariate")["qvalue"].reindex(counts.columns).fillna(1).to_numpy())
    return seconds, q_values


def format_recovery(ours: Ours, q_values: list[Doubles]) -> str:
    true_count = effect_count = 0
    false_fractions = []
    for number, values in enumerate(q_values):
        implants = ours.matrix(f"implants{number}").ravel()
        is_effect = np.isin(implants, (THINNED, REMOVED))
        is_selected = values <= 0.05
        true_count += int(np.sum(is_selected & is_effect))
        effect_count += int(np.sum(is_effect))
        false_fractions.append(np.sum(is_selected & (implants == UNCHANGED)) / max(np.sum(is_selected), 1))
    return f"{true_count / effect_count:.1%} found, {np.mean(false_fractions):.1%} false"


def compare_recovery(design: str, ours: Ours) -> Theirs:
    """Only LinDA has a model of subjects."""
    formula = "group + batch" if design == "confounder" else "group"
    linda_seconds, linda = run_linda(ours, formula + (" + (1 | subject)" if design == "subjects" else ""))
    ancombc_seconds, ancombc_q_values = run_ancombc(ours, formula)
    return Theirs(
        min(linda_seconds, ancombc_seconds),
        f"lichen {ours.counters['power']:.1%} found, {ours.counters['fdr']:.1%} false; "
        f"LinDA {format_recovery(ours, linda)}; ANCOM-BC {format_recovery(ours, ancombc_q_values)}",
    )


def compare_speed(ours: Ours) -> Theirs:
    require(ours.counters["selected"] >= 10, f"lichen selected {ours.counters['selected']:.0f} of 20 effects")
    linda_seconds, ancombc_seconds = (run(ours, "group")[0] for run in (run_linda, run_ancombc))
    return Theirs(
        min(linda_seconds, ancombc_seconds),
        f"LinDA {linda_seconds:.3g} s, ANCOM-BC {ancombc_seconds:.3g} s; lichen peak {ours.counters['peak_MB']:.0f} MB",
    )


PEER = "the faster of LinDA and ANCOM-BC"
ROWS = [Row("speed", "differential_abundance/time_large_study/threads:1", PEER, 2, compare_speed, ("data",))] + [
    Row(
        design,
        f"differential_abundance/measure_recovery/{design}/replicates:4",
        PEER,
        None,
        partial(compare_recovery, design),
        ("data",),
    )
    for design in DESIGNS
]
