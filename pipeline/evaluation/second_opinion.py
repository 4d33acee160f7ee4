"""Which objects look less like the rest of their class than like another class?

A linear discriminant is fitted to all labelled objects, and each is then judged as if it had been
left out. Unlike the detector, it cannot have learned a wrong label by heart.
"""

import numpy as np
from scipy.special import softmax

MIN_OBJECTS = 4  # of a class, for it to be doubted or suggested
MIN_SHRINKAGE = 0.1  # of the covariance, towards a sphere
ROWS_AT_ONCE = 2000
TEMPERATURES = 2 ** np.arange(0, 7.5, 0.5)
ERROR_RATES = np.geomspace(0.002, 0.2, 25)
AS_GOOD = 2  # log-likelihoods this close cannot be told apart


def chance_wrong(agreement: np.ndarray, classes: int, error_rate: float) -> np.ndarray:
    """Bayes' rule, for labels of which `error_rate` were swapped for any other class.

    `agreement` is the chance, by its looks alone, that an object has the class of its label.
    """
    right, wrong = _explanations(agreement, classes, error_rate)
    return wrong / (right + wrong)


def second_opinion(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's chance of being wrong, and the likeliest other class; both (n_objects,).

    `vectors` is (n_objects, n_features). A label that cannot be judged gets 0 and its own class.
    """
    chances, others = np.zeros(len(labels)), labels.copy()
    judged = np.flatnonzero(np.bincount(labels)[labels] >= MIN_OBJECTS)
    classes, numbers = np.unique(labels[judged], return_inverse=True)
    if len(classes) < 2:
        return chances, others
    # Interleaved, so that each part is a fair sample.
    count = -(-len(judged) // ROWS_AT_ONCE)
    parts = [(judged[start::count], numbers[start::count]) for start in range(count)]
    discriminant = _Discriminant(vectors, parts, np.bincount(numbers))
    temperature, error_rate = _fit_doubt(discriminant(*parts[0]), parts[0][1])
    for rows, own in parts:
        logits = discriminant(rows, own)
        agreement = _agreement(logits / temperature, own)
        chances[rows] = chance_wrong(agreement, len(classes), error_rate)
        logits[np.arange(len(own)), own] = -np.inf
        others[rows] = classes[logits.argmax(axis=1)]
    return chances, others


class _Discriminant:
    """Gaussian classes of unit vectors with one covariance; a part is rows and their classes."""

    def __init__(
        self, vectors: np.ndarray, parts: list[tuple[np.ndarray, np.ndarray]], counts: np.ndarray
    ) -> None:
        self.vectors, self.counts = vectors, counts
        width, total = vectors.shape[1], counts.sum()
        sums, scatter = np.zeros((len(counts), width)), np.zeros((width, width))
        for rows, own in parts:
            np.add.at(sums, own, units := self._units(rows))
            scatter += units.T @ units
        means = sums / counts[:, None]
        covariance = (scatter - sums.T @ means) / (total - len(counts))
        variances, axes = np.linalg.eigh(covariance)
        shrinkage = max(MIN_SHRINKAGE, width / (width + total))
        shrunk = (1 - shrinkage) * variances + shrinkage * max(variances.mean(), 1e-9)
        self.weight = (1 - shrinkage) / (total - len(counts))  # of one object in the covariance
        self.whiten = axes / np.sqrt(shrunk)
        self.means, self.spread = means @ self.whiten, (variances / shrunk).sum()

    def __call__(self, rows: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Logits, (n_rows, n_classes), for each row as if it had been left out of the fit."""
        points, cells = self._units(rows) @ self.whiten, (np.arange(len(rows)), own)
        squares = (points**2).sum(axis=1)[:, None] - 2 * points @ self.means.T
        squares += (self.means**2).sum(axis=1)
        rest, residuals = self.counts[own] - 1, points - self.means[own]
        # Sherman and Morrison's formula takes the row's own residual out of the covariance.
        weights = self.weight * (1 + 1 / rest)
        along = (points * residuals).sum(axis=1)[:, None] - residuals @ self.means.T
        squares += along**2 * (weights / (1 - weights * along[cells]))[:, None]
        # A mean of few objects is itself off centre, which would count against rare classes.
        left_out = squares[cells] * (1 + 1 / rest) ** 2 - self.spread / rest
        squares -= self.spread / self.counts
        squares[cells] = left_out
        return -squares / 2

    def _units(self, rows: np.ndarray) -> np.ndarray:
        vectors = self.vectors[rows].astype(np.float64)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _fit_doubt(logits: np.ndarray, own: np.ndarray) -> tuple[float, float]:
    """The temperature and the rate of wrong labels under which these labels are likeliest.

    Where classes lie far apart, a high temperature explains a few wrong labels as well as their
    rate does, and would hide them. So of the temperatures that fit, the lowest is taken.
    """
    agreements = np.array([_agreement(logits / heat, own) for heat in TEMPERATURES])
    chances = _explanations(agreements[:, None], logits.shape[1], ERROR_RATES[:, None])
    fits = np.log(np.add(*chances)).sum(axis=2)  # (n_temperatures, n_rates)
    lowest = np.argmax(fits.max(axis=1) >= fits.max() - AS_GOOD)
    return float(TEMPERATURES[lowest]), float(ERROR_RATES[fits[lowest].argmax()])


def _agreement(logits: np.ndarray, own: np.ndarray) -> np.ndarray:
    return softmax(logits, axis=1)[np.arange(len(own)), own]


def _explanations(
    agreement: np.ndarray, classes: int, error_rate: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chances that an object gets its label rightly, and that it gets it by mistake."""
    return agreement * (1 - error_rate), (1 - agreement) * error_rate / (classes - 1)
