"""Finding a backbone's pretrained weights."""

import logging
from pathlib import Path

import huggingface_hub

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.fingerprint import file_digest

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
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, FILE_NAME), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs each retry
    try:
        return Path(huggingface_hub.hf_hub_download(repository, FILE_NAME))
    except Exception as error:  # the hub's client and its transports share no base class
        raise InputError(
            f"The backbone's weights could not be downloaded ({type(error).__name__}); save "
            f"{FILE_NAME} of {source} in a folder, and name that folder in "
            "the method's maps.weights (to predict: in --weights)."
        ) from None


def weights_trained_on(backbone: str, sha256: str, location: str | None) -> Path:
    """`find_weights` for a model, which refuses any but those with its hash."""
    file = find_weights(backbone, location)
    if file_digest(file) != sha256:
        raise InputError(
            f"The model was trained on other backbone weights than {file}; name the folder of "
            f"those with SHA-256 {sha256} in --weights (in Python, weights=)."
        )
    return file
