"""Where the networks run, in which precision, and on how many threads."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch import nn

from rcnn.pipeline.errors import InputError

_ACCELERATOR = threading.RLock()


@dataclass(frozen=True)
class Hardware:
    """A device, and the type in which it multiplies matrices."""

    device: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        return f"{self.device.type}, {str(self.dtype).removeprefix('torch.')}"

    def autocast(self) -> torch.autocast:
        """Mixed precision, for the calling thread."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def turn(self) -> AbstractContextManager[object]:
        """Hold this while using the device from one of several threads.

        MPS crashes if two threads use it at once, and a GPU's memory then holds one image's work.
        """
        return nullcontext() if self.device.type == "cpu" else _ACCELERATOR

    def for_inference(self, network: nn.Module) -> None:
        """Move a network here, with the weights that `autocast` would convert on each call."""
        network.eval().requires_grad_(False).to(self.device)
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.to(self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def identity(self) -> list[object]:
        """What decides the last bits of a result: the type, and the instructions that run."""
        if self.device.type == "cuda":
            return [str(self), torch.cuda.get_device_name()]
        return [str(self), torch.backends.cpu.get_cpu_capability(), cpu_features()]


def cpu_features() -> list[str]:
    """The CPU's instruction sets. A torch too old to list them gives none, and so float32."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return sorted(name for name, value in capabilities.items() if value is True)


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    """Resolve the `device` and `precision` settings on this machine.

    `auto` takes CUDA, then MPS, then the CPU, and bfloat16 only where the hardware multiplies
    in it: emulated, it is several times slower than float32.
    """
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if device == "auto":
        device = next(name for name, found in present.items() if found)
    elif not present.get(device):
        allowed = ", ".join(name for name, found in present.items() if found)
        raise InputError(f"device: this machine has no {device}; use auto or one of: {allowed}.")
    if precision == "auto":
        precision = "bfloat16" if _multiplies_bfloat16(device) else "float32"
    elif precision not in ("float32", "bfloat16"):
        raise InputError(f"precision must be auto, float32 or bfloat16; found {precision!r}.")
    return Hardware(torch.device(device), getattr(torch, precision))


def _multiplies_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and "avx512_bf16" in cpu_features()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give each torch operation `count` threads, here and in the threads started meanwhile.

    An image per core beats all cores on one image: nothing waits, and its data stays in cache.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
