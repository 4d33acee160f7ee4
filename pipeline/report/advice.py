"""What to try next. Each rule names the figures that set it off."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rcnn.pipeline.data.problems import plural, some
from rcnn.pipeline.report.findings import Findings

MAX_ADVICE = 7
WIDE_INTERVAL = 0.1  # of mAP50, from end to end
FEW_EXAMPLES = 100  # training objects of a class
WEAK_CLASS = 0.1  # how far its AP50 lies under the mean
WEAK_SIZE = 0.15  # how far small objects' recall lies under that of the others
MIN_MISTAKES = 3  # fewer make no pattern
MIN_SHARE = 0.1  # of all mistakes, for one kind to be worth a step
FLAT_LOSS = 0.9  # the last tenth of the loss over its first
USEFUL_GAIN = 0.01  # of mAP50, for twice the images


@dataclass(frozen=True)
class Advice:
    title: str
    evidence: str
    action: str
    section: str  # the id of the part of the page with the evidence
    command: str = ""


def advise(findings: Findings) -> list[Advice]:
    """What makes the figures unreliable, then the labels, then the commonest mistakes."""
    total = len(findings.outcomes.misses()) + findings.alarms.total()
    remedies = sorted(_remedies(findings), key=lambda remedy: -remedy[0])
    worthwhile = [each for count, each in remedies if count >= max(MIN_MISTAKES, MIN_SHARE * total)]
    steps = [*_reliability(findings), *_labels(findings), *_more_data(findings), *worthwhile]
    fallback = Advice(
        "Try it on new pictures",
        "No kind of mistake stands out in these test images.",
        "Run the model on pictures from where it will be used. Label those that it gets wrong, "
        "and add them to the training images.",
        "summary",
        "rcnn predict . PICTURES --draw drawn",
    )
    return steps[:MAX_ADVICE] or [fallback]


def _reliability(findings: Findings) -> Iterator[Advice]:
    images = plural(len(findings.truth.objects), "test image")
    interval = findings.intervals.get("mAP50")
    if not findings.classes:
        yield Advice(
            "Label some test images",
            "The test images hold no object to find, so nothing could be scored.",
            "Choose a split with labelled objects to test on.",
            "summary",
            "rcnn train -S data.test=SPLIT",
        )
    elif not interval or interval[1] - interval[0] > WIDE_INTERVAL:
        span = "is uncertain"
        if interval:
            span = f"could be anywhere from {interval[0]:.0%} to {interval[1]:.0%}"
        yield Advice(
            "Test on more images",
            f"With {images}, mAP50 {span}.",
            "Small gains cannot be told from luck. Four times as many images halve the doubt.",
            "summary",
        )
    if len(loss := findings.losses.get("head", ())) >= 10:
        first, *_, last = (float(part.mean()) for part in np.array_split(loss, 10))
        if last > FLAT_LOSS * first:
            steps = 4 * round(findings.losses["step"][-1])
            yield Advice(
                "Train for longer",
                f"The loss hardly fell: from {first:.3g} to {last:.3g}.",
                "Give it more steps. If that fails too, lower finetune.learning_rate.",
                "training",
                f"rcnn train -S {findings.metrics['method']}.finetune.steps={steps}",
            )
    if untaught := [each.name for each in findings.classes if not each.taught]:
        yield Advice(
            "Teach the classes that only the test images have",
            f"No training image shows {some(untaught)}.",
            "Check the spelling of the names, or move some of their images into training.",
            "classes",
        )


def _labels(findings: Findings) -> Iterator[Advice]:
    if likely := findings.review.likely():
        yield Advice(
            "Check the suspect labels",
            f"{plural(len(likely), 'training label')} may well be wrong or missing.",
            "Go down the list until it stops turning up real mistakes, mend them, and train again.",
            "labels",
        )


def _more_data(findings: Findings) -> Iterator[Advice]:
    if not findings.learning:
        return
    before, last = findings.learning[-2:]
    evidence = (
        f"From {before['images']:,} to {last['images']:,} training images, mAP50 went from "
        f"{before['mAP50']:.1%} to {last['mAP50']:.1%}."
    )
    gain = (last["mAP50"] - before["mAP50"]) / math.log2(last["images"] / before["images"])
    if gain >= USEFUL_GAIN:
        gain = min(gain, 1 - last["mAP50"])
        action = f"At that rate twice as many would add {100 * gain:.1f} points; expect a bit less."
        yield Advice("Label more images", evidence, action, "learning")
    else:
        action = "More of the same will add little. Pick images like those that the model fails on."
        yield Advice("Label harder images, not just more", evidence, action, "learning")


def _remedies(findings: Findings) -> Iterator[tuple[int, Advice]]:
    """Each with the number of misses and false alarms that it is aimed at."""
    yield from _weak_classes(findings)
    yield from _small_objects(findings)
    fates, alarms, objects = findings.fates, findings.alarms, findings.fates.total()

    def count(kind: str) -> int:
        return fates[kind] + alarms[kind]

    if findings.mix_ups:
        name, other, times = findings.mix_ups[0]
        advice = Advice(
            "Separate the classes that get mixed up",
            f"{plural(fates['class'], 'object')} got the wrong class; most often {name} was taken "
            f"for {other} ({plural(times, 'time')}).",
            "Check that they are labelled by one rule and add examples of both, or merge them if "
            "the difference does not matter to you.",
            "confusion",
        )
        yield count("class"), advice
    advice = Advice(
        "Tighten the boxes",
        f"{plural(alarms['place'], 'false alarm')} had the right class but a badly placed box.",
        "Check that the labels hug their objects, and that objects in a group each have a box. "
        "If they do, add images where objects touch or are partly hidden.",
        "errors",
    )
    yield count("place"), advice
    advice = Advice(
        "Look at the false alarms where nothing is labelled",
        f"{plural(alarms['background'], 'detection')} overlapped no label of their class.",
        "If they show real objects, the test labels are incomplete and the model is better than "
        "its score. If not, add training images of such scenes, even with no object in them.",
        "false-alarms",
    )
    yield count("background"), advice
    advice = Advice(
        "Suppress doubles harder",
        f"{plural(alarms['double'], 'detection')} repeated an object that was already found.",
        f"Lower {findings.metrics['method']}.detect.nms_iou; that needs no new training.",
        "errors",
    )
    yield count("double"), advice
    advice = Advice(
        "Add examples like the objects that were missed",
        f"{fates['ignored']:,} of {objects:,} objects had a fitting region, but went unrecognised.",
        "See what they have in common, such as a pose or being half hidden, and label more such.",
        "misses",
    )
    yield count("ignored"), advice
    advice = Advice(
        "Propose more regions",
        f"{fates['unproposed']:,} of {objects:,} objects were missed because no proposal fit them.",
        "The model only judges proposed regions. Raise features.rpn_boxes if the method has a "
        "proposal network, or else proposals.max_boxes, in its block of params.yaml.",
        "sizes",
    )
    yield count("unproposed"), advice
    if findings.thresholds:
        advice = Advice(
            "Lower the threshold, if a miss costs more than a false alarm",
            f"{fates['unsure']:,} of {objects:,} objects scored just under the threshold.",
            "A lower one finds them, and brings more false alarms. It needs no training.",
            "curves",
            f"rcnn predict . PICTURES --threshold {min(findings.thresholds.values()) / 2:.2f}",
        )
        yield count("unsure"), advice


def _weak_classes(findings: Findings) -> Iterator[tuple[int, Advice]]:
    taught = [each for each in findings.classes if each.taught]
    weak = [
        each
        for each in taught
        if each.curve.area() < findings.metrics["mAP50"] - WEAK_CLASS
        or (each.taught < FEW_EXAMPLES and each.curve.area() <= findings.metrics["mAP50"])
    ]
    names = {each.name for each in weak}
    listed = (f"{c.name} (AP50 {c.curve.area():.0%}, {plural(c.taught, 'example')})" for c in weak)
    advice = Advice(
        "Add examples of the weakest classes",
        f"Weak or seldom seen in training: {some(listed, 4)}.",
        "Label more images of them, in varied places, sizes and light.",
        "classes",
    )
    misses = findings.outcomes.misses()
    yield sum(each.label.name in names for each in misses if each.label), advice


def _small_objects(findings: Findings) -> Iterator[tuple[int, Advice]]:
    totals = np.zeros((2, 2), int)
    for band in findings.sizes:
        totals[int(band.name not in ("tiny", "small"))] += band.found, band.objects
    (found, small), (others_found, others) = totals.tolist()
    if not small or found / small > (others_found / others if others else 1) - WEAK_SIZE:
        return
    evidence = f"It missed {small - found:,} of {small:,} tiny and small objects"
    evidence += f", but only {others - others_found:,} of {others:,} others." if others else "."
    command = "rcnn train -S quality=balanced" if findings.quality == "fast" else ""
    if findings.quality is None:
        action = f"Raise {findings.metrics['method']}.maps.scales, or cut the images into tiles."
    elif command:
        action = "A higher quality looks at the images in more detail, and takes longer."
    else:
        action = (
            "Double frugal_rcnn.maps.patches or, if the images are tiled, lower maps.cell_pixels. "
            "The maps stage prints the values in use."
        )
    advice = Advice("Give small objects more pixels", evidence, action, "sizes", command)
    yield small - found, advice
