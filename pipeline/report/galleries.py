"""Choosing the mistakes and the suspect labels to show."""

from collections import Counter
from collections.abc import Iterable

from rcnn.pipeline.evaluation.mistakes import Outcome
from rcnn.pipeline.evaluation.sizes import image_share
from rcnn.pipeline.evaluation.suspects import Suspect
from rcnn.pipeline.report.findings import Findings

SHOWN = 15
SUSPECTS_SHOWN = 50
MISSING_SHOWN = 10
PER_IMAGE = 2  # so that one crowded image cannot fill a gallery


def worst_misses(findings: Findings) -> list[Outcome]:
    """The largest objects, which should have been easiest. Near misses come after the others."""

    def excuse(miss: Outcome) -> tuple[bool, float]:
        return miss.kind in ("place", "unsure"), -image_share(miss, findings.records)

    return _varied(sorted(findings.outcomes.misses(), key=excuse))


def worst_false_alarms(findings: Findings) -> list[Outcome]:
    """The surest."""
    return _varied(findings.outcomes.false_alarms)


def suspects_shown(findings: Findings) -> list[tuple[int, Suspect]]:
    """With their ranks: the first suspects, and the first missing labels wherever they rank."""
    ranked = list(enumerate(findings.review.suspects, start=1))
    missing = [(rank, each) for rank, each in ranked if each.kind == "missing"][:MISSING_SHOWN]
    return ranked[:SUSPECTS_SHOWN] + [pair for pair in missing if pair[0] > SUSPECTS_SHOWN]


def _varied(ranked: Iterable[Outcome]) -> list[Outcome]:
    chosen: list[Outcome] = []
    seen: Counter[str] = Counter()
    for outcome in ranked:
        seen[outcome.image] += 1
        if seen[outcome.image] <= PER_IMAGE and len(chosen) < SHOWN:
            chosen.append(outcome)
    return chosen
