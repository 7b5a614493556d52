"""Striped UniFrac in doubles. Its time includes reading a BIOM table and the tree, and writing HDF5."""

import os
import subprocess
from functools import partial
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
from harness import Ours, Row, Theirs, require_close, timed
from scipy import sparse


def write_biom(folder: Path) -> None:
    counts = pd.read_csv(folder / "table.tsv", sep="\t", index_col=0)
    table = biom.Table(sparse.csr_matrix(counts.to_numpy()), list(counts.index), list(counts.columns))
    with h5py.File(folder / "table.biom", "w") as file:
        table.to_hdf5(file, "lichen benchmark", compress=False)


def ssu(method: str, ours: Ours) -> Theirs:
    if not (ours.folder / "table.biom").exists():
        write_biom(ours.folder)
    command = f"ssu -i table.biom -t tree.nwk -m {method} -o ssu.h5 -r hdf5_fp64 --pcoa 0".split()
    environment = os.environ | {"UNIFRAC_USE_GPU": "N"}
    seconds, _ = timed(lambda: subprocess.run(command, cwd=ours.folder, env=environment, check=True))
    with h5py.File(ours.folder / "ssu.h5") as file:
        order = np.argsort([int(name.removeprefix(b"S")) for name in file["order"]])
        require_close("the distances", ours.matrix("distances"), file["matrix"][:][np.ix_(order, order)], 1e-8)
    return Theirs(seconds)


# The aim is 5x the faster of Debian's ssu and a native build of its newest source, which was recorded at 10 s
# unweighted and 10.6 s weighted. Debian's is the faster unweighted, and takes three times as long weighted.
ROWS = [
    Row("unweighted", "unifrac/unifrac/2000/20000/30/0/1", "ssu", 5, partial(ssu, "unweighted_fp64")),
    Row("weighted", "unifrac/unifrac/2000/20000/30/2/1", "ssu", 15, partial(ssu, "weighted_normalized_fp64")),
]
