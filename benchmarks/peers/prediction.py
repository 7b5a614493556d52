"""`lichen train --folds 0`, with reading and saving, against only the fit of scikit-learn's 500-tree forest."""

from functools import partial

import pandas as pd
from harness import SHARED, Ours, Row, Theirs, timed
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

STUDIES = SHARED / "data/studies"


def time_forest(task: str, _ours: Ours) -> Theirs:
    """Numbers draw a third of the features, as in Breiman's forest: scikit-learn's default of all is slower."""
    metadata = pd.read_csv(STUDIES / task / "metadata.tsv", sep="\t", index_col=0)
    counts = pd.read_csv(STUDIES / task / "table.tsv.gz", sep="\t", index_col=0).T.loc[metadata.index]
    abundances = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    trait = metadata["trait"]
    if pd.api.types.is_numeric_dtype(trait):
        forest = RandomForestRegressor(500, max_features=1 / 3, random_state=1)
    else:
        forest = RandomForestClassifier(500, random_state=1)
    seconds, _ = timed(lambda: forest.fit(abundances, trait.to_numpy()))
    return Theirs(seconds)


ROWS = [
    Row(task, f"prediction/time/{task}", "scikit-learn", 2, partial(time_forest, task), ("data/studies",))
    for task in sorted(path.parent.name for path in STUDIES.glob("*/table.tsv.gz"))
]
