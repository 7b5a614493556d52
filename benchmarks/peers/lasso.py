"""A path of 100 penalties by gglasso."""

from harness import Ours, Row, Theirs, require, run_r


def gglasso(ours: Ours) -> Theirs:
    """lichen must reach the same objective at every penalty. gglasso's default tolerance stops it a little short."""
    seconds, least, greatest = run_r("gglasso.R", ours)
    note = f"its objective exceeds lichen's by shares of {least:.0e} to {greatest:.0e}"
    require(least >= -1e-7 and greatest <= 1e-3, note)
    return Theirs(seconds, note)


ROWS = [
    Row("independent", "lasso/path/8000/100/0/0", "gglasso", 5, gglasso),
    Row("correlated", "lasso/path/8000/100/1/0", "gglasso", None, gglasso),
    Row("genotypes", "lasso/path/300/500/2/0", "gglasso", None, gglasso),
]
