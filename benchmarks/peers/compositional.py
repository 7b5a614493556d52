"""BayesSUR 2.3-3, which neither Debian nor conda-forge has, as recorded on the reference data."""

import numpy as np
import pandas as pd
from harness import SHARED, Ours, Row, Theirs, require
from sklearn.metrics import roc_auc_score

DATA = "data/compositional"
# On one core of an AMD EPYC (Zen 5): two chains of 10,000 iterations, the fewest at which its AUCs are stable.
RECORDED_SECONDS = 14
RECORDED_LEAST_AUC = 0.999


def auc(ours: Ours, links: str) -> float:
    features, responses = ((ours.folder / f"{kind}_rows").read_text().split() for kind in (links, "eta"))
    effects = pd.read_csv(SHARED / DATA / f"truth_{links}.tsv", sep="\t", index_col=0)
    truth = effects.loc[features, responses].to_numpy() != 0
    cells = ~np.eye(len(truth), dtype=bool) if links == "eta" else np.ones_like(truth)
    return float(roc_auc_score(truth[cells], ours.matrix(links)[cells]))


def bayes_sur(ours: Ours) -> Theirs:
    aucs = [auc(ours, links) for links in ("beta", "theta", "eta")]
    note = "AUCs " + ", ".join(f"{value:.3f}" for value in aucs)
    require(round(min(aucs), 3) >= RECORDED_LEAST_AUC, note)
    return Theirs(RECORDED_SECONDS, note)


PEER = "BayesSUR (recorded, not run)"
ROWS = [
    Row("variational", "compositional/reference/variational/threads:1", PEER, 100, bayes_sur, (DATA,)),
    Row("gibbs", "compositional/reference/gibbs/threads:1", PEER, None, bayes_sur, (DATA,)),
]
