"""What all comparisons share: running a case of lichen, timing a peer, and checking that the two agree."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SHARED = Path(os.environ.get("LICHEN_SHARED", ROOT.parent / "shared"))
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
# Google Benchmark's default, so that a quick peer is timed as warm as lichen is.
LEAST_SECONDS = 0.5

type Doubles = NDArray[np.float64]


class Disagreement(Exception):
    """lichen and its peer gave different results, so their times cannot be compared."""


@dataclass(frozen=True)
class Ours:
    """One run of a lichen benchmark, and the folder in which it left its inputs and results."""

    seconds: float
    counters: dict[str, float]
    folder: Path

    def matrix(self, name: str) -> Doubles:
        """What `write_peer_matrix` in support.hpp wrote."""
        values = np.fromfile(self.folder / name)
        return values[1:].reshape(-1, int(values[0])).T


@dataclass(frozen=True)
class Theirs:
    seconds: float
    note: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    # The benchmark's binary, then its case.
    case: str
    peer: str
    target: float | None
    # Does the same work, and raises Disagreement if the result differs.
    run_peer: Callable[[Ours], Theirs]
    # Files or folders of the reference data.
    needs: tuple[str, ...] = ()
    # The counter that holds lichen's time in milliseconds, where that is not the whole case's.
    clock: str | None = None


def timed[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    """The mean seconds of a call, and the last result."""
    start, calls = time.perf_counter(), 0
    while True:
        result = work()
        calls += 1
        if (elapsed := time.perf_counter() - start) >= LEAST_SECONDS:
            return elapsed / calls, result
        del result


def require(holds: bool, failure: str) -> None:
    if not holds:
        raise Disagreement(failure)


def require_close(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> None:
    """The tolerance is a share of the peer's largest magnitude."""
    require(np.shape(ours) == np.shape(theirs), f"{what}: shapes {np.shape(ours)} and {np.shape(theirs)}")
    error = np.abs(np.subtract(ours, theirs)).max() / np.abs(theirs).max()
    require(error <= tolerance, f"{what}: a relative difference of {error:.1e}, over {tolerance:g}")


def run_r(script: str, ours: Ours) -> list[float]:
    """The numbers that a script prints. R times itself, so that its start-up does not count."""
    files = [str(HERE / name) for name in ("harness.R", script)]
    command = ["Rscript", "-e", "for (file in commandArgs(TRUE)) source(file)", *files]
    return [float(word) for word in subprocess.check_output(command, cwd=ours.folder, text=True).split()]


def run_lichen(row: Row, folder: Path) -> Ours:
    benchmark, case = row.case.split("/", 1)
    binary = ROOT / "build/benchmarks" / f"bench_{benchmark}"
    output = subprocess.check_output(
        [binary, f"--benchmark_filter=^{case}/", "--benchmark_format=json"],
        env=os.environ | {"LICHEN_PEER_FOLDER": str(folder), "TMPDIR": str(folder)},
    )
    (report,) = json.loads(output)["benchmarks"]
    require("error_message" not in report, f"lichen gave no result: {report.get('error_message')}")
    seconds = report[row.clock] / 1000 if row.clock else report["real_time"] * SECONDS_IN[report["time_unit"]]
    return Ours(seconds, {name: value for name, value in report.items() if isinstance(value, float)}, folder)


def measure(row: Row, rounds: int) -> str:
    """Runs lichen and the peer in turn, and gives their medians with the range of the rounds' ratios."""
    pairs: list[tuple[float, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds):
            ours = run_lichen(row, Path(folder))
            theirs = row.run_peer(ours)
            pairs.append((ours.seconds, theirs.seconds))
    lichen, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio, ratios = peer / lichen, [other / own for own, other in pairs]
    verdict = "no target" if row.target is None else f"{row.target:g}x {'met' if ratio >= row.target else 'MISSED'}"
    return (
        f"{ratio:7.1f}x  {verdict:<12} lichen {lichen:.3g} s, {row.peer} {peer:.3g} s; "
        f"rounds {min(ratios):.1f}x to {max(ratios):.1f}x{theirs.note and '; ' + theirs.note}"
    )
