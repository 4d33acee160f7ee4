"""What the default method's regions and classes tell about each other's scores."""

import numpy as np
from pydantic import BaseModel

USUAL_VOTES = 7  # of a region on an object; with so many, its logits stay as they are


class Rescoring(BaseModel):
    """
    Attributes:
        agreement: what a logit gains for each e-fold of its region's `nms.votes`. The head moves
            the regions around an object to one box, and scatters those on a part or a group.
        rivalry: the share of its distance to its region's best class by which a logit falls.
    """

    agreement: float
    rivalry: float

    def __call__(self, logits: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """New logits, from those of shape (n_regions, n_classes) and each region's votes."""
        behind = logits.max(1)[:, None] - logits
        return (
            logits + self.agreement * np.log(votes / USUAL_VOTES)[:, None] - self.rivalry * behind
        )
