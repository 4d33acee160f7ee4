"""Setting training images aside, to fit the scores' calibration on."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.fingerprint import digest

MAX_IMAGES = 200  # more would teach the calibration less than they teach the model
MIN_LEFT = 10  # training images of each class


def set_aside(
    split: Split, records: Iterable[ImageRecord], share: float, seed: int
) -> tuple[Split, Split]:
    """The images to train on, and up to `share` of them, drawn by content, to calibrate on.

    An image stays in training if one of its classes would be left with under MIN_LEFT images.
    Copies of an image go together.
    """
    names, classes = defaultdict(list), defaultdict(set)
    for record in records:
        if (objects := split.objects.get(record.name)) is not None:
            names[record.sha256].append(record.name)
            classes[record.sha256].update(objects.labels[~objects.difficult].tolist())
    left = Counter(label for labels in classes.values() for label in labels)
    room, aside = min(round(share * len(names)), MAX_IMAGES), set()
    for content in sorted(names, key=lambda content: digest("calibration", seed, content)):
        if room and all(left[label] > MIN_LEFT for label in classes[content]):
            left.subtract(classes[content])
            aside.update(names[content])
            room -= 1
    if all(split.objects[name].difficult.all() for name in aside):
        aside = set()  # false alarms alone would only push every score down
    return (
        split.part(name for name in split.objects if name not in aside),
        split.part(name for name in split.objects if name in aside),
    )
