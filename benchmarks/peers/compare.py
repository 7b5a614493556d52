"""Times lichen beside other software on one core. It fails if results disagree, but never for a time."""

import argparse
import importlib
import os
import sys

TOPICS = (
    "string_kernels", "mmd", "permanova", "differential_abundance", "unifrac", "gp", "forest", "prediction",
    "network", "lasso", "compositional", "read",
)


def use_one_core() -> None:
    """For child processes too. Libraries read all this when they are loaded."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # These would keep OpenBLAS from choosing its best routines.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench --peers", description=__doc__)
    parser.add_argument("names", nargs="*", default=TOPICS, metavar="NAME[/ROW]", help=", ".join(TOPICS))
    parser.add_argument("--rounds", type=int, default=3, help="alternating runs of each side (default 3)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    use_one_core()
    from harness import SHARED, Disagreement, Row, measure

    rows: dict[str, Row] = {}
    for name in arguments.names:
        topic = name.split("/")[0]
        if topic not in TOPICS:
            parser.error(f"{topic} has no peer; choose from {', '.join(TOPICS)}")
        known = {f"{topic}/{row.name}": row for row in importlib.import_module(topic).ROWS}
        if name != topic and name not in known:
            parser.error(f"there is no row {name}; choose from {', '.join(known)}")
        rows |= known if name == topic else {name: known[name]}

    status = 0
    for name, row in rows.items():
        absent = [path for path in row.needs if not (SHARED / path).exists()]
        try:
            line = f"skipped: no {absent[0]} in LICHEN_SHARED" if absent else measure(row, arguments.rounds)
        except Disagreement as error:
            line, status = f"DISAGREES with {row.peer}: {error}", 1
        print(f"{name:<27}{line}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
