"""The faults that the user can mend."""

TORCH_OUT_OF_MEMORY = "out of memory", "can't allocate memory", "not enough memory"


class InputError(Exception):
    """Bad input. The message names the file or parameter and the fix; it is shown as it stands."""


def is_out_of_memory(error: Exception) -> bool:
    """torch raises a RuntimeError, which only on CUDA has a class of its own."""
    return isinstance(error, MemoryError) or any(text in str(error) for text in TORCH_OUT_OF_MEMORY)
