"""The 19 spectrum similarities of the Ravel sequences by NumPy and SciPy, and kebabs's recorded time for all 61."""

import csv

import numpy as np
from harness import SHARED, Ours, Row, Theirs, require_close, timed
from numpy.typing import NDArray
from scipy import sparse

SEQUENCES = "data/ravel/seqs.fasta"
RECORD = "reference/ravel_string_kernels.tsv"


def read_codes() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """All letters end to end as 0 to 3, with 4 for any other and between sequences, and each one's sequence."""
    records = (SHARED / SEQUENCES).read_text().split(">")[1:]
    texts = ["".join(record.splitlines()[1:]) + "N" for record in records]
    table = np.full(256, 4, dtype=np.int64)
    table[list(b"ACGT")] = range(4)
    codes = table[np.frombuffer("".join(texts).encode(), dtype=np.uint8)]
    return codes, np.repeat(np.arange(len(texts)), [len(text) for text in texts])


def spectra(codes: NDArray[np.int64], owners: NDArray[np.int64]) -> float:
    """Builds each normalised matrix, and returns the sum of the raw ones."""
    checksum = 0.0
    keys, clean = codes & 3, codes < 4
    for k in range(2, 21):
        keys, clean = keys[:-1] * 4 + (codes[k - 1 :] & 3), clean[:-1] & (codes[k - 1 :] < 4)
        kmers, columns = np.unique(keys[clean], return_inverse=True)
        entries = (np.ones(len(columns)), (owners[: len(keys)][clean], columns))
        counts = sparse.csr_array(entries, shape=(owners[-1] + 1, len(kmers)))
        similarity = (counts @ counts.T).toarray()
        checksum += similarity.sum()
        scales = 1 / np.sqrt(similarity.diagonal())
        similarity *= np.outer(scales, scales)
    return checksum


def scipy(ours: Ours) -> Theirs:
    codes, owners = read_codes()
    seconds, checksum = timed(lambda: spectra(codes, owners))
    require_close("the sum of the similarities", ours.counters["checksum"], checksum, 0)
    return Theirs(seconds)


def kebabs(ours: Ours) -> Theirs:
    with open(SHARED / RECORD) as file:
        grid = list(csv.DictReader(file, delimiter="\t"))[:61]
    require_close("the sum of the similarities", ours.counters["checksum"], sum(int(row["sum"]) for row in grid), 0)
    return Theirs(sum(float(row["kebabs_cpu_seconds"]) for row in grid))


ROWS = [
    Row("grid", "string_kernels/ravel/grid/threads:1", "kebabs (recorded, not run)", 1000, kebabs, (SEQUENCES, RECORD)),
    Row("spectrum", "string_kernels/ravel/spectrum/threads:1", "SciPy", 5, scipy, (SEQUENCES,)),
]
