"""The sweep through the program: each command on simulated studies, with reading and writing, on one thread and two.

    python3 benchmarks/sweep_program.py [--program build/lichen] [PATTERN]

PATTERN is a regular expression for the cases, which are named JOB/SHAPE.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHAPES = {
    "tiny": "--samples 20 --features 30",
    "usual": "--samples 200 --features 1000",
    "tall": "--samples 2000 --features 1000",
    "wide": "--samples 200 --features 10000",
    "sparse": "--samples 2000 --features 10000 --reads 500",
}
STUDY = "--table table.tsv --metadata metadata.tsv"
EVERY_FILE = f"{STUDY} --seqs seqs.fasta --tree tree.nwk --taxonomy taxonomy.tsv"

# Each job's command, and the shapes that it leaves out.
JOBS = {
    "similarity": ("similarity --seqs seqs.fasta --kernel spectrum:8", "tall wide sparse"),
    "unifrac": ("unifrac --table table.tsv --tree tree.nwk", ""),
    "mmd": (f"mmd {EVERY_FILE} --trait group", "sparse"),
    "gp": (f"gp {STUDY} --seqs seqs.fasta --trait trait", "sparse"),
    "gp_classes": (f"gp {STUDY} --trait group --kernel rbf", "sparse"),
    "forest": (f"forest {STUDY} --trait group --permutations 0", ""),
    "bnn": (f"bnn {STUDY} --trait trait", ""),
    "lasso": (f"lasso {STUDY} --trait trait", ""),
    "compositional": (f"compositional {STUDY} --responses trait", "wide sparse"),
    "analyze": (f"analyze {EVERY_FILE} --trait group", "tall wide sparse"),
}


def measure(program: Path, command: str, folder: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in megabytes."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([program, *command.split()], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"lichen {command} failed:\n{log.read()}")
    return seconds, usage.ru_maxrss / 1024


def same_files(first: Path, second: Path) -> bool:
    return subprocess.run(["diff", "-rq", first, second], check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path("build/lichen"))
    parser.add_argument("pattern", nargs="?", default="")
    options = parser.parse_args()
    program = options.program.resolve()
    print(f"{'case':24}{'1 thread, s':>14}{'2 threads, s':>14}{'ratio':>8}{'peak MB':>10}")
    for shape, size in SHAPES.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            measure(program, f"simulate {size} --out .", folder)
            for job, (command, skipped) in JOBS.items():
                case = f"{job}/{shape}"
                if shape in skipped.split() or not re.search(options.pattern, case):
                    continue
                (one, _), (two, peak) = (
                    measure(program, f"{command} --threads {n} --out {job}{n}", folder) for n in (1, 2)
                )
                if not same_files(folder / f"{job}1", folder / f"{job}2"):
                    sys.exit(f"{case}: the results depend on the threads")
                print(f"{case:24}{one:14.3f}{two:14.3f}{one / two:8.2f}{peak:10.0f}", flush=True)


if __name__ == "__main__":
    main()
