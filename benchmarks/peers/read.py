"""A text table of 200 MB, read by pandas."""

import numpy as np
import pandas as pd
from harness import Ours, Row, Theirs, require_close, timed


def pandas(ours: Ours) -> Theirs:
    (path,) = ours.folder.glob("*.tsv")
    seconds, table = timed(lambda: pd.read_csv(path, sep="\t", index_col=0, na_filter=False))
    path.unlink()  # Each round leaves a file of another name.
    features, samples = (np.arange(1.0, count + 1) for count in table.shape)
    checksum = features @ table.to_numpy(float) @ samples
    require_close("the sum of the counts times their positions", ours.counters["checksum"], checksum, 1e-12)
    return Theirs(seconds)


ROWS = [
    Row("sparse", "read/one_thread/50000/3", "pandas", 2, pandas),
    Row("dense", "read/one_thread/35000/100", "pandas", 2, pandas),
]
