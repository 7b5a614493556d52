"""Exact regression by scikit-learn, sparse regression by GPyTorch, and RATE by NumPy."""

import math
from collections.abc import Callable
from functools import partial

import gpytorch
import numpy as np
import torch
from harness import Doubles, Ours, Row, Theirs, require_close, timed
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

NOISE_OVER_SIGNAL = 0.25


def scattered(rows: int, columns: int) -> Doubles:
    """As in gp.cpp: uniform on (-1, 1), by a hash of the positions, a column after another."""
    bits = np.arange(1, rows * columns + 1, dtype=np.uint64)
    for _ in range(3):
        bits = (bits ^ (bits >> 31)) * np.uint64(0xBF58476D1CE4E5B9)
    return ((bits >> 11) * 2.0**-52 - 1).reshape(columns, rows).T


def problem(samples: int, features: int) -> tuple[Doubles, Doubles]:
    values = scattered(samples, features + 1)
    y = 0.3 * values[:, -1] + np.sin(2 * values[:, 0]) + values[:, 1] * values[:, 2]
    return np.ascontiguousarray(values[:, :-1]), (y - y.mean()) / y.std()


def require_same_gradient(ours: Ours, likelihood: float, slope: float) -> None:
    require_close("the likelihood", ours.counters["likelihood"], likelihood, 1e-5)
    require_close("its derivative in the log lengthscale", ours.counters["slope"], slope, 1e-5)


def exact_gradient(ours: Ours) -> Theirs:
    signal = ours.counters["signal"]
    kernel = signal * RBF(math.sqrt(20)) + WhiteKernel(NOISE_OVER_SIGNAL * signal)
    model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(*problem(2000, 20))
    seconds, (value, gradient) = timed(
        lambda: model.log_marginal_likelihood(kernel.theta, eval_gradient=True, clone_kernel=False)
    )
    require_same_gradient(ours, value, gradient[1])
    return Theirs(seconds)


def exact_fit(ours: Ours) -> Theirs:
    x, y = problem(2000, 20)
    model = GaussianProcessRegressor(ConstantKernel() * RBF(math.sqrt(20)) + WhiteKernel(NOISE_OVER_SIGNAL))
    seconds, fit = timed(lambda: model.fit(x, y))
    require_close("the likelihood", ours.counters["likelihood"], fit.log_marginal_likelihood_value_, 1e-6)
    return Theirs(seconds)


class Sparse(gpytorch.models.ExactGP):
    def __init__(self, x: torch.Tensor, y: torch.Tensor, inducing: int, signal: float) -> None:
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood().double())
        by_logarithm = gpytorch.constraints.Positive(torch.exp, torch.log)
        self.rbf = gpytorch.kernels.RBFKernel(lengthscale_constraint=by_logarithm)
        scaled = gpytorch.kernels.ScaleKernel(self.rbf).double()
        self.rbf.lengthscale = math.sqrt(x.shape[1])
        scaled.outputscale = signal
        self.likelihood.noise = NOISE_OVER_SIGNAL * signal
        self.kernel = gpytorch.kernels.InducingPointKernel(scaled, x[:inducing].clone(), self.likelihood)

    def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))


def sparse_gradient(samples: int, features: int, inducing: int, ours: Ours) -> Theirs:
    x, y = map(torch.tensor, problem(samples, features))
    model = Sparse(x, y, inducing, ours.counters["signal"])
    bound = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    def evaluate() -> tuple[float, float]:
        model.zero_grad()
        value = samples * bound(model(x), y)
        value.backward()
        return value.item(), model.rbf.raw_lengthscale.grad.item()

    seconds, (value, slope) = timed(evaluate)
    require_same_gradient(ours, value, slope)
    return Theirs(seconds)


def form_of_submatrix(precision: Doubles, shift: Doubles, j: int) -> float:
    others = np.delete(shift, j)
    return float(others @ np.delete(np.delete(precision, j, axis=0), j, axis=1) @ others)


def form_in_place(precision: Doubles, shift: Doubles, j: int) -> float:
    shift[j] = 0
    return float(shift @ precision @ shift)


def rate(form: Callable[[Doubles, Doubles, int], float], ours: Ours) -> Theirs:
    """One inverse, and then a quadratic form for each variable (Ish-Horowicz 2022, 4.2). All cost the same."""
    t, mean = scattered(2000, 2).T
    covariance = np.exp(-np.abs(t[:, None] - t[None, :])) + 0.1 * np.eye(len(t))
    inverting, precision = timed(lambda: np.linalg.inv(covariance))
    summing, total = timed(
        lambda: sum(form(precision, covariance[j] * mean[j] / covariance[j, j], j) / 2 for j in range(200))
    )
    require_close("the sum of 200 divergences", ours.counters["first_200"], total, 1e-6)
    return Theirs(inverting + summing * len(t) / 200, "the peer's time is scaled from 200 variables")


ROWS = [
    Row("gradient", "gp/exact_gradient/threads:1", "scikit-learn", 2.5, exact_gradient),
    Row("fit", "gp/exact_fit/rbf_2000/threads:1", "scikit-learn", 3, exact_fit),
    Row("wide", "gp/sparse_gradient/wide/threads:1", "GPyTorch", 4, partial(sparse_gradient, 8000, 600, 1000)),
    Row("tall", "gp/sparse_gradient/tall/threads:1", "GPyTorch", 4, partial(sparse_gradient, 50_000, 10, 256)),
    Row("rate", "gp/rate_dense/threads:1", "NumPy", 100, partial(rate, form_of_submatrix)),
    Row("rate_in_place", "gp/rate_dense/threads:1", "NumPy", None, partial(rate, form_in_place)),
]
