"""Nested cross-validation by ranger, single forests by oneDAL, and TreeSHAP by shap."""

import numpy as np
import shap
from harness import Ours, Row, Theirs, require, require_close, run_r, timed
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from sklearnex.ensemble import RandomForestClassifier


def with_same_auc(seconds: float, ours: float, theirs: float, tolerance: float) -> Theirs:
    note = f"AUC {ours:.3f} and {theirs:.3f}"
    require(abs(ours - theirs) <= tolerance, note)
    return Theirs(seconds, note)


def ranger(ours: Ours) -> Theirs:
    """Each side draws its own folds of 107 samples, so the AUCs differ more than those of one test set."""
    seconds, auc = run_r("ranger.R", ours)
    return with_same_auc(seconds, ours.counters["auc"], auc, 0.05)


def onedal(ours: Ours) -> Theirs:
    x, test_x = (np.ascontiguousarray(ours.matrix(name), dtype=np.float32) for name in ("training_x", "test_x"))
    y, test_y = (ours.matrix(name)[:, 0].astype(int) for name in ("training_y", "test_y"))
    seconds, forest = timed(lambda: RandomForestClassifier(100, n_jobs=1, random_state=1).fit(x, y))
    require(hasattr(forest, "_onedal_estimator"), "scikit-learn-intelex left the fit to scikit-learn")
    auc = roc_auc_score(test_y, forest.predict_proba(test_x)[:, 1])
    return with_same_auc(seconds, ours.counters["test_auc"], auc, 0.02)


def tree_for_shap(line: str, trees: int) -> dict[str, NDArray[np.generic]]:
    feature, threshold, following, weight, value = np.array(line.split(), dtype=float).reshape(-1, 5).T
    left = np.where(feature < 0, -1, following).astype(int)
    return {
        "children_left": left,
        "children_right": np.where(feature < 0, -1, left + 1),
        "children_default": left,
        "features": feature.astype(int),
        "thresholds": threshold.copy(),
        "values": value[:, None] / trees,
        "node_sample_weight": weight.copy(),
    }


def tree_shap(ours: Ours) -> Theirs:
    rows = np.ascontiguousarray(ours.matrix("rows"))
    lines = (ours.folder / "trees").read_text().splitlines()
    explainer = shap.TreeExplainer({"trees": [tree_for_shap(line, len(lines)) for line in lines]})
    seconds, values = timed(lambda: explainer.shap_values(rows, check_additivity=False))
    require_close("the Shapley values", ours.matrix("values"), values, 1e-6)
    return Theirs(seconds)


ROWS = [
    Row("nested", "forest/nested/threads:1", "ranger", 20, ranger, ("data/fame",)),
    Row("dense", "forest/fit/dense/threads:1", "oneDAL", 2, onedal),
    Row("counts", "forest/fit/counts/threads:1", "oneDAL", 3, onedal),
    Row("sparse", "forest/fit/sparse/threads:1", "oneDAL", None, onedal),
    Row("shap", "forest/explain/threads:1", "shap", 5, tree_shap),
]
