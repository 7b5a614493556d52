"""An epoch of training by PyTorch, on lichen's data, model and loss.

PyTorch gets its best settings: batches indexed from one tensor, fused Adam, ReLUs in place, images with their
channels last, and subnormals flushed to zero.
"""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from harness import Ours, Row, Theirs, require, require_close
from torch import Tensor, nn
from torch.nn import functional

KL_WEIGHT = 0.3

type Loss = Callable[[Tensor, Tensor], Tensor]


class FlattenChannelsLast(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)


class BayesianLayer(nn.Module):
    def __init__(self, features: int, outputs: int) -> None:
        super().__init__()
        self.means = nn.Linear(features, outputs)
        self.log_sds = nn.Parameter(torch.full((outputs, features + 1), -3.0))

    def forward(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """A draw of each sample's outputs, and the divergence from the prior."""
        variances = (2 * self.log_sds).exp()
        sds = functional.linear(h * h, variances[:, :-1], variances[:, -1]).sqrt()
        squares = self.means.weight.square().sum() + self.means.bias.square().sum()
        divergence = (squares + (variances - 1).sum()) / 2 - self.log_sds.sum()
        return self.means(h) + sds * torch.randn_like(sds), divergence


def dense_layers(inputs: int, width: int) -> list[nn.Module]:
    return [layer for size in (inputs, width, width) for layer in (nn.Linear(size, width), nn.ReLU(True))]


def normal_loss(f: Tensor, y: Tensor) -> Tensor:
    variance = functional.softplus(f[:, 1]) + 1e-6
    return ((2 * math.pi * variance).log() + (f[:, 0] - y).square() / variance).mean() / 2


def logistic_loss(f: Tensor, y: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(f[:, 0], y)


def left_tensor(ours: Ours, name: str) -> Tensor:
    """A row for each of lichen's columns."""
    return torch.from_numpy(ours.matrix(name).T).float()


def train(model: nn.Module, loss: Loss, x: Tensor, y: Tensor, batch: int, epochs: int) -> tuple[float, float]:
    """The median seconds of the epochs after the first, and the mean loss of the last."""
    adam = torch.optim.Adam(model.parameters(), fused=True)
    times = []
    torch.set_flush_denormal(True)
    for _ in range(epochs):
        start, total = time.perf_counter(), 0.0
        for rows in torch.randperm(len(x)).split(batch):
            f, divergence = model(x.index_select(0, rows))
            value = loss(f, y[rows]) + KL_WEIGHT / len(x) * divergence
            adam.zero_grad()
            value.backward()
            adam.step()
            total += value.item() * len(rows)
        times.append(time.perf_counter() - start)
    torch.set_flush_denormal(False)
    return statistics.median(times[1:]), total / len(x)


@torch.no_grad()
def require_same_model(ours: Ours, model: nn.Sequential, x: Tensor) -> None:
    """Given lichen's trained weights, the model must give lichen's outputs."""
    weights, outputs = left_tensor(ours, "parameters")[0], left_tensor(ours, "outputs")[0]
    require(len(weights) == sum(map(torch.numel, model.parameters())), "the numbers of weights differ")
    means = nn.Sequential(*model[:-1], model[-1].means)
    for parameter in means.parameters():
        view = parameter.permute(0, 2, 3, 1) if parameter.dim() == 4 else parameter
        view.copy_(weights[: view.numel()].reshape(view.shape))
        weights = weights[view.numel() :]
    require_close("the outputs", outputs.numpy(), means(x[: len(outputs)])[:, 0].numpy(), 1e-4)


def epoch(ours: Ours, model: nn.Sequential, loss: Loss, x: Tensor, batch: int) -> Theirs:
    seconds, last_loss = train(model, loss, x, left_tensor(ours, "y")[0], batch, int(ours.counters["epochs"]))
    require_same_model(ours, model, x)
    # Each side draws its own starting weights and batches, so all that can be asked is that lichen learns as well.
    note = f"last losses {ours.counters['loss']:.2f} and {last_loss:.2f}"
    require(ours.counters["loss"] <= last_loss + 0.1, note)
    return Theirs(seconds, note)


def dense(width: int, ours: Ours) -> Theirs:
    torch.manual_seed(1)
    x = left_tensor(ours, "x")
    return epoch(ours, nn.Sequential(*dense_layers(x.shape[1], width), BayesianLayer(width, 2)), normal_loss, x, 256)


def images(ours: Ours) -> Theirs:
    torch.manual_seed(1)
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(True), nn.Conv2d(32, 32, 3), nn.ReLU(True), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 16, 3), nn.ReLU(True), FlattenChannelsLast(), *dense_layers(400, 16), BayesianLayer(16, 1)),
    ).to(memory_format=torch.channels_last)
    require(torch.backends.mkldnn.is_available(), "this PyTorch lacks oneDNN")
    return epoch(ours, model, logistic_loss, left_tensor(ours, "x").reshape(-1, 1, 18, 18), 128)


ROWS = [
    Row("narrow", "network/dense/1/21600/1000/8", "PyTorch", 4, partial(dense, 8), clock="epoch_ms"),
    Row("images", "network/images/threads:1", "PyTorch", 2, images, clock="epoch_ms"),
    Row("wide", "network/dense/1/8192/2000/256", "PyTorch", None, partial(dense, 256), clock="epoch_ms"),
]
