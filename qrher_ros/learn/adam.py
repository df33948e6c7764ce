"""Adam through torch's functional form.

The optimiser class imports the compiler, which takes seconds, and its step costs twice as much.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

_STATE = ("exp_avg", "exp_avg_sq", "step")


class Adam:
    """Minimises losses of one network. All state is changed in place, as a CUDA graph needs."""

    def __init__(self, network: nn.Module, rate: Tensor, compiled: bool) -> None:
        self._weights: list[Tensor] = list(network.parameters())
        self._state = (
            [torch.zeros_like(weight) for weight in self._weights],
            [torch.zeros_like(weight) for weight in self._weights],
            [torch.zeros_like(rate) for _ in self._weights],
        )
        self._rate, self._compiled = rate, compiled
        self._apply = torch.compile(self._step, dynamic=False) if compiled else self._step

    def descend(self, loss: Tensor) -> None:
        """Take one step down the loss."""
        gradients = torch.autograd.grad(loss, self._weights)
        with torch.no_grad():
            self._apply([gradient.contiguous() for gradient in gradients])

    def state_dict(self) -> dict[int, dict[str, Tensor]]:
        """The moments and step count of each weight."""
        of_weights = zip(*self._state, strict=True)
        return {i: dict(zip(_STATE, state, strict=True)) for i, state in enumerate(of_weights)}

    def load_state_dict(self, saved: dict[int, dict[str, Any]]) -> None:
        """The inverse of `state_dict`."""
        for index, state in saved.items():
            for name, tensors in zip(_STATE, self._state, strict=True):
                tensors[index].copy_(state[name])

    def _step(self, gradients: list[Tensor]) -> None:
        means, squares, steps = self._state
        # Fused, a whole layer goes to one block of a GPU; compiled, it uses them all.
        adam(
            self._weights,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=not self._compiled,
            foreach=self._compiled,
            capturable=self._compiled or self._rate.is_cuda,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
