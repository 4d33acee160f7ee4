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
    "single": [View(48_000, "hsv", (150,), 22, ("CTSF",))],
    "fast": [
        View(48_000, "lab", (100,), 22, ("CTSF", "TSF", "F")),
        View(18_000, "hsv", (200,), 14, ("CTSF", "F")),
        View(18_000, "rgi", (100, 400), 14, ("CTSF", "SF")),
        View(18_000, "opponent", (120, 500), 14, ("CTSF", "F")),
        View(18_000, "hue", (300,), 14, ("CTSF", "SF")),
        View(7_000, "hsv", (600,), 12, ("CTSF", "SF")),
        View(7_000, "lab", (100, 300), 12, ("CTSF", "F")),
        View(7_000, "rgi", (200,), 12, ("CTSF", "F")),
        View(7_000, "opponent", (250,), 12, ("CTSF", "SF")),
        View(7_000, "hue", (400,), 12, ("CTSF", "F")),
    ],
    "quality": [
        View(pixels, space, ks, min_size, ("CTSF", "TSF", "F"))
        for pixels, ks, min_size in [
            (120_000, (200,), 50),
            (40_000, (120, 450), 22),
            (12_000, (120, 450), 12),
        ]
        for space in ("hsv", "lab", "rgi", "opponent", "hue")
    ],
}

# The lowest score worth a box; see `ranking.rank`. A lone hierarchy gives its boxes few votes.
FLOORS = {"single": -3.0, "fast": -0.4, "quality": -0.4}
