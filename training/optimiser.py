"""Muon for weight matrices and AdamW for other parameters, with a schedule and checkpoints."""

import time
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor, nn

_CHECKPOINT_INTERVAL = 500
_WARMUP_STEP_COUNT = 60


class Optimiser:
    """Optimises ``network``, and restores it from ``checkpoint_path`` if that file exists.

    Muon updates ``kernels``, which must be in channels-last memory format, with ``weight_decay``.
    ``completed_step_count`` is the number of steps in the restored checkpoint.
    """

    def __init__(
        self,
        network: nn.Module,
        kernels: list[nn.Parameter],
        weight_decay: float,
        checkpoint_path: Path,
    ) -> None:
        self._network, self._kernels, self._checkpoint_path = network, kernels, checkpoint_path
        # Muon needs 2-D tensors. In channels-last format these are views of the kernels.
        self._matrices = [kernel.detach().movedim(1, -1).flatten(1) for kernel in kernels]
        remaining_parameters = [
            parameter
            for parameter in network.parameters()
            if not any(parameter is kernel for kernel in kernels)
        ]
        self._optimisers = [
            torch.optim.Muon(
                self._matrices,
                weight_decay=weight_decay,
                adjust_lr_fn="match_rms_adamw",
                ns_steps=4,
            ),
            torch.optim.AdamW(remaining_parameters, weight_decay=0.01, fused=True),
        ]
        self.completed_step_count = 0
        if checkpoint_path.exists():
            self.completed_step_count, *states = torch.load(checkpoint_path, map_location="cpu")
            for component, state in zip([network, *self._optimisers], states, strict=True):
                component.load_state_dict(state)

    def minimise_losses(
        self, losses: Iterable[Tensor], learning_rate: float, step_count: int
    ) -> None:
        """Run the remaining steps. ``losses`` lazily yields one vector of loss terms per step."""
        start_time, recent_losses = time.monotonic(), []
        for step, loss in enumerate(losses, self.completed_step_count + 1):
            self._network.zero_grad()
            loss.sum().backward()
            self.apply_gradients(learning_rate, step, step_count)
            recent_losses.append(loss.detach())
            if step % _CHECKPOINT_INTERVAL == 0 or step == step_count:
                self.save_checkpoint(step)
                means = torch.stack(recent_losses).mean(0).cpu().numpy().round(3)
                print(f"step {step}: {means}, {time.monotonic() - start_time:.0f} s", flush=True)
                recent_losses.clear()

    def apply_gradients(self, learning_rate: float, step: int, step_count: int) -> None:
        """Take one step. The schedule is a linear warm-up, a plateau, then a linear decay."""
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            matrix.grad = kernel.grad.movedim(1, -1).flatten(1)
        schedule = min(step / _WARMUP_STEP_COUNT, 1, 1.3 * (1.01 - step / step_count))
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate * schedule
            optimiser.step()

    def save_checkpoint(self, step: int) -> None:
        states = [component.state_dict() for component in (self._network, *self._optimisers)]
        temporary_path = self._checkpoint_path.with_suffix(".tmp")
        torch.save([step, *states], temporary_path)
        temporary_path.replace(self._checkpoint_path)
