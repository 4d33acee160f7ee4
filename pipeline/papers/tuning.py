"""Fine-tuning by SGD. Each step has random streams of its own, so a resumed run is the same."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import OFFSET_UNITS, encode, mirror_boxes, scale
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.detection.rules import Architecture
from rcnn.pipeline.learning.lessons import Lessons, diverged, showing
from rcnn.pipeline.learning.loss_curve import LossCurve
from rcnn.pipeline.networks.device import Hardware
from rcnn.pipeline.papers.network import PaperNetwork, Scaled, map_of, scaled_image, stored_map
from rcnn.pipeline.papers.resizing import warp
from rcnn.pipeline.papers.sampling import sample_anchors, sample_regions
from rcnn.pipeline.parallel import progress, thread_map
from rcnn.pipeline.settings.papers import PaperFinetune

RPN_KNEE = 1 / 9  # of its smooth L1 loss; the head's is at 1
BIAS_GAIN = 2


@dataclass(frozen=True)
class Shown:
    """One image of a step, ready for the network. Boxes are fractions of its sides."""

    name: str
    source: np.ndarray | Scaled  # the scaled image, or its cached map
    objects: Objects
    proposals: np.ndarray
    random: np.random.Generator


def tune(
    lessons: Lessons,
    architecture: Architecture,
    weights: Path,
    settings: PaperFinetune,
    hardware: Hardware,
    checkpoint: Checkpoint,
) -> Arrays:
    """The whole network's float32 weights, under "network.", and any `LossCurve`."""
    torch.manual_seed(settings.seed)
    network = PaperNetwork(architecture)
    network.load_pretrained(weights)
    is_tuned = settings.tuned != "none"
    losses = Tuner(network, lessons, settings, hardware).run(checkpoint) if is_tuned else {}
    return losses | {f"network.{k}": v.numpy(force=True) for k, v in network.state_dict().items()}


class Tuner:
    def __init__(
        self, network: PaperNetwork, lessons: Lessons, settings: PaperFinetune, hardware: Hardware
    ) -> None:
        self.network, self.lessons, self.settings = network, lessons, settings
        self.hardware, self.curve = hardware, LossCurve(settings.steps)
        network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        network.train().convolutions.tune(settings.tuned)
        self.tuned = {name: w for name, w in network.named_parameters() if w.requires_grad}
        groups = [
            {
                "params": [weight],
                "gain": (BIAS_GAIN if name.endswith("bias") else 1)
                * (settings.last_layer_gain if name.startswith("classify.") else 1),
                "weight_decay": 0 if name.endswith("bias") else settings.weight_decay,
            }
            for name, weight in self.tuned.items()
        ]
        self.optimiser = torch.optim.SGD(groups, momentum=settings.momentum, fused=True)

    def run(self, checkpoint: Checkpoint) -> Arrays:
        steps = range(self._restore(checkpoint.load()), self.settings.steps)
        batches = thread_map(self.batch, steps, workers=2)  # decoding overlaps the network
        for step, batch in zip(steps, progress(batches, "Tuning", len(steps), "step"), strict=True):
            self.step(step, batch)
            checkpoint.offer(partial(self._state, step + 1))
        return self.curve.arrays()

    def batch(self, step: int) -> list[Shown]:
        count = self.settings.images
        return [self._show(draw) for draw in range(step * count, (step + 1) * count)]

    def step(self, step: int, batch: list[Shown]) -> None:
        settings = self.settings
        rate = settings.learning_rate * 0.1 ** int(step / (settings.drop_every * settings.steps))
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["gain"]
        torch.manual_seed(int(batch[0].random.integers(2**62)))  # for dropout
        with self.hardware.autocast():
            rpn, head = self._losses(batch)
        self.curve.add(step, rpn.item(), head.item())
        if not (loss := rpn + head).isfinite():
            raise diverged(step, [shown.name for shown in batch])
        if loss.requires_grad:  # not if these images gave no region
            loss.backward()
            self.optimiser.step()
            self.optimiser.zero_grad()

    def _show(self, draw: int) -> Shown:
        index, random = showing(self.settings.seed, draw, len(self.lessons.examples))
        example, maps = self.lessons.examples[index], self.network.maps
        objects, proposals = example.objects, self.lessons.searched(example.sha256)
        which = int(random.integers(len(maps.scales)))
        if maps.cache:
            found = stored_map(self.lessons.maps(example.sha256, "sizes", f"map{which}"), which)
            return Shown(example.name, found, objects, proposals, random)
        image = scaled_image(self.lessons.image(example.sha256), maps, which)
        if self.settings.flips and random.random() < 0.5:
            image, proposals = image[:, ::-1].copy(), mirror_boxes(proposals, 1)
            objects = replace(objects, boxes=mirror_boxes(objects.boxes, 1))
        return Shown(example.name, image, objects, proposals, random)

    def _losses(self, batch: list[Shown]) -> tuple[Tensor, Tensor]:
        """The RPN's and the head's."""
        network, maps = self.network, self.network.maps
        loss = torch.zeros((), device=self.hardware.device)
        pooled, warped, labels, targets = [], [], [], []
        for shown in batch:
            source, proposals = shown.source, shown.proposals
            if maps.pooling != "warp" and isinstance(source, np.ndarray):
                source = map_of(network.convolutions, source)
            if network.rpn and isinstance(source, Scaled):
                rpn_loss, proposals = self._propose(source, shown)
                loss = loss + rpn_loss / len(batch)
            regions, on = sample_regions(proposals, shown.objects, self.settings, shown.random)
            if not len(regions):
                continue
            if isinstance(source, Scaled):
                pooled.append(network.pool_map(source, regions))
            else:
                warped.append(warp(source, regions, maps.warp_size, maps.context))
            background = (0, len(regions) - len(on))
            labels.append(np.pad(on.labels, background, constant_values=self.lessons.classes))
            targets.append(encode(regions[: len(on)], on.boxes))
        if not labels:
            return loss, loss.new_zeros(())
        pool5 = network.pool_warped(np.concatenate(warped)) if warped else torch.cat(pooled)
        return loss, head_loss(network.layers(pool5), np.concatenate(labels), np.vstack(targets))

    def _propose(self, found: Scaled, shown: Shown) -> tuple[Tensor, np.ndarray]:
        """The RPN's loss on one image, and its proposals."""
        settings, (width, height) = self.settings.rpn, found.size
        guesses = self.network.rpn(found.cells)  # type: ignore[misc]
        objects = replace(shown.objects, boxes=scale(shown.objects.boxes, width, height))
        on, off, boxes = sample_anchors(
            guesses.anchors, found.size, objects, settings, shown.random
        )
        wanted = torch.from_numpy(encode(guesses.anchors[on], boxes)).to(guesses.offsets)
        loss = (
            functional.softplus(-guesses.logits[on]).sum()
            + functional.softplus(guesses.logits[off]).sum()
            + functional.smooth_l1_loss(guesses.offsets[on], wanted, reduction="sum", beta=RPN_KNEE)
        )
        proposals = guesses.proposals(found.size, settings.nms_iou, settings.boxes)
        return loss / max(1, len(on) + len(off)), scale(proposals, 1 / width, 1 / height)

    def _state(self, done: int) -> Arrays:
        state = {"done": np.array(done), "losses": self.curve.sums}
        for name, weight in self.tuned.items():
            state[name] = weight.numpy(force=True)
            if (momentum := self.optimiser.state[weight].get("momentum_buffer")) is not None:
                state[f"{name}/momentum"] = momentum.numpy(force=True)
        return state

    @torch.no_grad()
    def _restore(self, state: Arrays) -> int:
        """Take up a saved state, if any, and return the number of steps done."""
        for name, weight in self.tuned.items() if state else ():
            weight.copy_(torch.from_numpy(state[name]))
            if (saved := state.get(f"{name}/momentum")) is not None:
                momentum = torch.empty_like(weight).copy_(torch.from_numpy(saved))
                self.optimiser.state[weight]["momentum_buffer"] = momentum
        self.curve.sums[:] = state.get("losses", 0)
        return int(state.get("done", 0))


def head_loss(layers: dict[str, Tensor], labels: np.ndarray, targets: np.ndarray) -> Tensor:
    """Softmax loss, plus smooth L1 on the true class's offsets; both per region, of any kind.

    `targets` has a row for each region that is not background, in their order.
    """
    logits = layers["logits"]
    loss = functional.cross_entropy(logits, torch.from_numpy(labels).to(logits.device))
    if "offsets" in layers:
        rows = np.flatnonzero(labels < logits.shape[1] - 1)
        errors = layers["offsets"][rows, labels[rows]] - torch.from_numpy(targets).to(logits)
        errors, zeros = errors / logits.new_tensor(OFFSET_UNITS), torch.zeros_like(errors)
        loss = loss + functional.smooth_l1_loss(errors, zeros, reduction="sum") / len(labels)
    return loss
