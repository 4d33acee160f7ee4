"""Finding a backbone's pretrained weights."""

import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from rcnn.pipeline.errors import InputError

FILE_NAME = "model.safetensors"


def find_weights(backbone: str, location: str | None) -> Path:
    """The weights file: at `location` (a folder or a file) if given, else from Hugging Face.

    Once downloaded, weights are used with no further request to the hub.
    """
    repository = f"timm/{backbone}"
    source = f"https://huggingface.co/{repository}"
    if backbone == "alexnet":  # torchvision publishes it only as a pickle, which is never loaded
        source = "torchvision's AlexNet"
        if not location:
            raise InputError(f"Save {source} as {FILE_NAME}, and name that file in maps.weights.")
    if location:
        path = Path(location).expanduser()
        file = path / FILE_NAME if path.is_dir() else path
        if not file.is_file():
            raise InputError(f"There are no weights at {file}; put {FILE_NAME} of {source} there.")
        return file
    if isinstance(cached := try_to_load_from_cache(repository, FILE_NAME), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs each retry
    try:
        return Path(hf_hub_download(repository, FILE_NAME))
    except Exception as error:  # the hub's client and its transports share no base class
        raise InputError(
            f"The backbone's weights could not be downloaded ({type(error).__name__}); save "
            f"{FILE_NAME} of {source} in a folder, and name that folder in "
            "the method's maps.weights (to predict: in --weights)."
        ) from None
