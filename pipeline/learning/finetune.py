"""Training the RPN and the head on the cached maps.

Each image of a step has a worker and a random stream of its own, and their gradients are added
in a fixed order. So the weights depend neither on the number of cores nor on interruptions.
"""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES, mirror_boxes, scale
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.forks import workers_for
from rcnn.pipeline.learning.course import Course
from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.learning.fitting import BATCH
from rcnn.pipeline.learning.inputs import Inputs
from rcnn.pipeline.learning.lessons import Lessons, diverged, showing
from rcnn.pipeline.learning.loss_curve import LossCurve
from rcnn.pipeline.learning.losses import head_loss, rpn_loss
from rcnn.pipeline.learning.optimiser import Learner, share_out
from rcnn.pipeline.learning.warming import Start
from rcnn.pipeline.learning.windows import boxes_within, draw_trim, draw_window, objects_within
from rcnn.pipeline.networks.device import Hardware, torch_threads
from rcnn.pipeline.networks.network import Network
from rcnn.pipeline.networks.whitened import Keeping, Whitened, fit_whitening
from rcnn.pipeline.networks.whitening import CHANNELS, COARSE, Whitening, mirror
from rcnn.pipeline.nms import nms
from rcnn.pipeline.parallel import core_count, progress, thread_map
from rcnn.pipeline.resolution import views
from rcnn.pipeline.settings.frugal import Finetune, Preset

WARM_UP = 0.1  # the share of the steps in which the rate rises; it then falls to zero


def finetune(
    lessons: Lessons,
    settings: Finetune,
    preset: Preset,
    course: Course,
    scratch: Path,
    hardware: Hardware,
    checkpoint: Checkpoint,
    start: Start | None = None,
    keeping: Keeping | None = None,
) -> Arrays:
    """The float32 weights of `Whitening` and `Network`, under "whitening." and "network.", and the
    `LossCurve`."""
    hashes = [example.sha256 for example in lessons.examples]
    with torch_threads(1):
        if start:
            weights = start.whitening()
        else:
            weights = fit_whitening(hashes, settings.seed, hardware, lessons.maps, keeping)
        whitening = Whitening.of(weights).to(hardware.device, hardware.dtype)
        read, room = Whitened(whitening, hardware, lessons.maps, keeping), hardware.spare_bytes()
        found = progress(thread_map(read, hashes), "Whitening", len(hashes))
        whitened = (cells if cells.dtype == torch.bfloat16 else cells.half() for cells in found)
        with closing(Inputs(whitened, scratch, hardware.device, room)) as inputs:
            trainer = Trainer(lessons, inputs, settings, preset, course, hardware, start)
            return {f"whitening.{k}": v for k, v in weights.items()} | trainer.run(checkpoint)


def _first_network(classes: int, preset: Preset, seed: int, start: Start | None) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        if not start:
            return Network(classes, preset.blocks, preset.bins)
        network = Network.shaped_like(start.weights, classes)
    weights = start.network({name: value.numpy() for name, value in network.state_dict().items()})
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network


class Trainer:
    def __init__(
        self,
        lessons: Lessons,
        inputs: Inputs,
        settings: Finetune,
        preset: Preset,
        course: Course,
        hardware: Hardware,
        start: Start | None,
    ) -> None:
        self.lessons, self.inputs, self.settings = lessons, inputs, settings
        self.course, self.curve = course, LossCurve(course.steps)
        self.network = _first_network(lessons.classes, preset, settings.seed, start)
        self.network.to(hardware.device)
        hidden = set(self.network.hidden_matrices())
        self.learners = {
            name: Learner(weight, weight in hidden, BATCH, hardware)
            for name, weight in self.network.named_parameters()
        }
        self.hardware = hardware
        workers = min(core_count(), BATCH) if hardware.device.type == "cpu" else 1
        self.shares = share_out(self.learners.values(), workers)

    def run(self, checkpoint: Checkpoint) -> Arrays:
        done, steps = self._restore(checkpoint.load()), self.course.steps

        def work(method: str, *arguments: int) -> object:
            return getattr(self, method)(*arguments)

        nms(NO_BOXES, np.zeros(0), 0)  # loads Numba here, and not again in each fork
        workers = range(len(self.shares))
        with workers_for(work, len(workers), self.hardware.can_fork()) as submit:
            for step in progress(range(done, steps), "Training", steps - done, "step"):
                shown = [submit("_show", step, i) for i in workers]
                losses = [pair for some in shown for pair in some.result()]
                self.curve.add(step, *np.mean(losses, axis=0))
                for update in [submit("_update", step, i) for i in workers]:
                    update.result()
                checkpoint.offer(partial(self._state, step + 1))
        weights = {f"network.{name}": it.state["value"] for name, it in self.learners.items()}
        return self.curve.arrays() | {k: v.numpy(force=True) for k, v in weights.items()}

    def _update(self, step: int, share: int) -> None:
        steps = self.course.steps
        rate = self.course.rate * (
            min((step + 1) / WARM_UP, (steps - step) / (1 - WARM_UP), steps) / steps
        )
        for learner in self.shares[share]:
            learner.update(step, rate, self.settings.weight_decay)

    def _show(self, step: int, worker: int) -> list[list[float]]:
        """`_gradients` for a worker's part of a step."""
        places = np.array_split(range(BATCH), len(self.shares))[worker].tolist()
        return [self._gradients(step * BATCH + place) for place in places]

    def _gradients(self, draw: int) -> list[float]:
        """Give the learners the gradients of the `draw`th image shown; return its two losses."""
        place, random = showing(self.settings.seed, draw, len(self.course.shown))
        example = self.lessons.examples[index := self.course.shown[place]]
        cells, objects, searched = self._view(index, random)
        if dropout := self.course.channel_dropout:
            kept = (random.random(CHANNELS) > dropout) / (1 - dropout)
            kept[COARSE:] = 1
            cells *= torch.from_numpy(kept).to(cells.dtype).to(cells)

        scene = self.network.survey(cells)
        self._check(
            (scene.boxes.detach().sum() + scene.logits.detach().sum()).item(), draw, example
        )
        rpn = rpn_loss(scene, objects, self.course.usual_count)
        head = head_loss(self.network, scene, objects, searched, self.course.mean_dropout, random)
        self._check(rpn.value + head.value, draw, example)
        weights = [learner.weight for learner in self.learners.values()]
        outputs, gradients = rpn.outputs + head.outputs, rpn.gradients + head.gradients
        found = torch.autograd.grad(outputs, weights, gradients)
        for learner, gradient in zip(self.learners.values(), found, strict=True):
            learner.gradients[draw % BATCH].copy_(gradient)
        return [rpn.value, head.value]

    def _view(self, index: int, random: np.random.Generator) -> tuple[Tensor, Objects, np.ndarray]:
        """A window of an example's map, perhaps mirrored, with its objects and proposals."""
        example, (rows, columns) = self.lessons.examples[index], self.inputs.shape(index)
        objects = example.objects[random.permutation(len(example.objects))]
        objects = replace(objects, boxes=scale(objects.boxes, columns, rows))
        searched = scale(self.lessons.searched(example.sha256), columns, rows)
        if views(rows * columns) > 1:
            window = draw_window(rows, columns, objects, random)
        else:
            window = draw_trim(rows, columns, random)
        objects, searched = objects_within(objects, window), boxes_within(searched, window)
        cells = self.inputs.read(index, window).to(self.network.stem.weight)
        if random.random() < 0.5:
            width = cells.shape[1]
            cells, searched = mirror(cells), mirror_boxes(searched, width)
            objects = replace(objects, boxes=mirror_boxes(objects.boxes, width))
        return cells, objects, searched

    def _check(self, value: float, draw: int, example: Example) -> None:
        if not math.isfinite(value):
            raise diverged(draw // BATCH, [example.name])

    def _tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}/{part}": tensor
            for name, learner in self.learners.items()
            for part, tensor in learner.state.items()
        }

    def _state(self, done: int) -> Arrays:
        return {"done": np.array(done), "losses": self.curve.sums} | {
            k: v.numpy(force=True) for k, v in self._tensors().items()
        }

    @torch.no_grad()
    def _restore(self, state: Arrays) -> int:
        """Take up a saved state, if any, and return the number of steps done."""
        if not state:
            return 0
        for key, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[key]))
        for learner in self.learners.values():
            learner.weight.copy_(learner.state["value"])
        self.curve.sums[:] = state["losses"]
        return int(state["done"])
