"""Where the networks run, in which precision, and on how many threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn

from rcnn.pipeline.errors import InputError, is_out_of_memory
from rcnn.pipeline.forks import forks_are_allowed, shared_bytes

Result = TypeVar("Result")

_ACCELERATOR = threading.RLock()


@dataclass(frozen=True)
class Hardware:
    """A device, and the type in which it multiplies matrices."""

    device: torch.device
    dtype: torch.dtype
    int8: bool = False  # whether the default method's backbone uses that in its linear layers

    def __str__(self) -> str:
        name = str(self.dtype).removeprefix("torch.")
        return f"{self.device.type}, {'int8 and ' * self.int8}{name}"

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

    def can_fork(self) -> bool:
        """Whether forks can use torch, on one thread each; beside CUDA they cannot."""
        return forks_are_allowed() and self.device.type == "cpu" and not torch.cuda.is_available()

    def shared(self, tensor: Tensor) -> Tensor:
        """A copy on the device, whose changes forks see."""
        if not self.can_fork():
            return tensor.detach().to(self.device, copy=True)
        memory = torch.frombuffer(shared_bytes(tensor.nbytes), dtype=tensor.dtype)
        return memory.view(tensor.shape).copy_(tensor.detach())

    def spare_bytes(self) -> int:
        """How much may be kept on the device for long: half of what a CUDA device has free."""
        return torch.cuda.mem_get_info()[0] // 2 if self.device.type == "cuda" else 0

    def identity(self) -> list[object]:
        """What decides the last bits of a result: the type, and the instructions that run."""
        if self.device.type == "cuda":
            return [str(self), torch.cuda.get_device_name()]
        return [str(self), torch.backends.cpu.get_cpu_capability(), cpu_features()]


@dataclass
class Batch:
    """How many things go through a network at once; running out of memory halves it for good."""

    size: int

    def run(self, work: Callable[[int], Result]) -> Result:
        """`work(size)`, which must be safe to start again."""
        while True:
            try:
                return work(self.size)
            except RuntimeError as error:
                if self.size == 1 or not is_out_of_memory(error):
                    raise
            self.size //= 2


def cpu_features() -> list[str]:
    """The CPU's instruction sets. A torch too old to list them gives none, and so float32."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return sorted(name for name, value in capabilities.items() if value is True)


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    """Resolve the `device` and `precision` settings on this machine.

    `auto` takes CUDA, then MPS, then the CPU, and bfloat16 only where the hardware multiplies
    in it: emulated, it is several times slower than float32. It takes int8 where the CPU has VNNI
    and no AMX, whose bfloat16 is fast already. Beside int8, the other layers' type is as on `auto`.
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
    if precision in ("float32", "bfloat16"):
        return Hardware(torch.device(device), getattr(torch, precision))
    if precision not in ("auto", "int8"):
        raise InputError(f"precision must be auto, float32, bfloat16 or int8; found {precision!r}.")
    features = set(cpu_features() if device == "cpu" else ())
    has_vnni = bool(features & {"avx512_vnni", "avx_vnni"})
    if precision == "int8" and not has_vnni:
        raise InputError(
            f"precision: int8 needs a CPU with VNNI, which torch does not report of this "
            f"{device}; use auto, or upgrade torch."
        )
    dtype = torch.bfloat16 if _multiplies_bfloat16(device) else torch.float32
    int8 = precision == "int8" or (has_vnni and "amx_bf16" not in features)
    return Hardware(torch.device(device), dtype, int8)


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
