"""The segmentations and similarities that each mode of Selective Search combines."""

from typing import NamedTuple


class View(NamedTuple):
    """One way to look at an image; it gives a hierarchy for each k and similarity."""

    pixels: int  # a larger image is shrunk to this many
    space: str  # see `appearance.colour_planes`
    ks: tuple[int, ...]  # see `segmentation.segment`
    min_size: int
    similarities: tuple[str, ...]  # see `grouping.group`


# Within a mode the views go from large to small, since each is shrunk from the one before.
MODES = {
    "single": [View(50_000, "hsv", (100,), 25, ("CTSF",))],
    "fast": [
        View(75_000, "lab", (100,), 25, ("CTSF", "TSF", "SF")),
        View(30_000, "hsv", (150,), 15, ("CTSF", "F")),
        View(30_000, "rgi", (100,), 15, ("CTSF", "SF")),
        View(30_000, "opponent", (150,), 15, ("CTSF", "TSF", "SF")),
        View(30_000, "hue", (250,), 22, ("CTSF", "SF")),
        View(12_000, "opponent", (100,), 12, ("CTSF", "F")),
        View(12_000, "lab", (100,), 12, ("CTSF", "SF")),
        View(12_000, "rgi", (150,), 12, ("CTSF", "F")),
        View(12_000, "hue", (400,), 12, ("CTSF", "F")),
    ],
    "quality": [
        View(pixels, space, (100, 300), min_size, ("CTSF", "TSF", "SF", "F"))
        for pixels, min_size in [(190_000, 80), (60_000, 30), (20_000, 15)]
        for space in ("hsv", "lab", "rgi", "opponent", "hue")
    ],
}
