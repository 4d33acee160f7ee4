"""The files that stages hand to each other, from the project's folder."""

from pathlib import Path

DATASET = Path("cache/dataset")
IMAGES = DATASET / "images.json"
TRAIN_LABELS = DATASET / "train.json"
CALIBRATION_LABELS = DATASET / "calibration.json"
TEST_LABELS = DATASET / "test.json"
TESTED = DATASET / "tested.json"  # the test images' hashes
RESOLUTION = DATASET / "resolution.json"  # all that the maps need to know of the labels
PROPOSALS = Path("cache/proposals/boxes.h5")
MAPS = Path("cache/maps")  # a file per image, so that DVC keeps each once, across versions too
BACKBONE = MAPS / "backbone.json"
MAPS_KEY = MAPS / "key.txt"  # of their shelf in the store, so of all that shaped them
WHITENED = Path("cache/whitened")  # no stage's output; see `Whitened`
FINETUNE = Path("cache/finetune")
NETWORK = FINETUNE / "network.safetensors"
LOSSES = FINETUNE / "losses.safetensors"
TAUGHT = FINETUNE / "taught.safetensors"
ARCHITECTURE = FINETUNE / "architecture.json"  # of a paper's network
FEATURES = Path("cache/features")
TRAIN_FEATURES = FEATURES / "train.h5"
TEST_FEATURES = FEATURES / "test.h5"  # of all images not trained on, so of the calibration's too
REGION_RULES = FEATURES / "rules.json"
FACTORS = FEATURES / "factors.safetensors"  # of the layers that truncated SVD has split
SVMS = Path("cache/svm/svms.safetensors")
REGRESSORS = Path("cache/bbox/regressors.safetensors")
DETECTIONS = Path("cache/detect/detections.h5")

RESULTS = Path("results")
MODEL = RESULTS / "model.safetensors"
METRICS = RESULTS / "metrics.json"
PICTURE = RESULTS / "detections.jpg"
REPORT = RESULTS / "report.html"
CURVE = RESULTS / "curve.json"
SUSPECTS = RESULTS / "suspects.csv"


def receipt(stage: str) -> Path:
    return Path(f"cache/receipts/{stage}.json")


def map_file(sha256: str) -> Path:
    return MAPS / f"{sha256}.h5"
