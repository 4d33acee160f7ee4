"""The backbone's forward pass on one core in each engine, and how close it stays to timm's.

OpenVINO is no dependency; install it to have its rows.
"""

import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from benchmarks.bench import Bench
from benchmarks.tables import Table
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.dinov2 import MEAN, SPREAD, TAPPED, Dinov2
from rcnn.pipeline.networks.weights import find_weights

SIZE = 504, 378  # 972 cells
COMPARED = 4  # images; as many others calibrate
INPUT = "pixels"

Engine = Callable[[np.ndarray], Any]  # from float32 pixels of shape (1, height, width, 3)


class Timms(torch.nn.Module):
    """timm's model, built for one size, which spares the other engines its resampling."""

    def __init__(self, name: str, weights: Path) -> None:
        super().__init__()
        source = {"file": str(weights)}
        self.model = timm.create_model(
            name, True, pretrained_cfg_overlay=source, img_size=SIZE[::-1]
        )

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = (pixels / 255 - torch.tensor(MEAN)) / torch.tensor(SPREAD)
        planes = pixels.permute(0, 3, 1, 2).to(self.model.cls_token)
        return torch.cat(self.model.get_intermediate_layers(planes, TAPPED, norm=True), dim=2)


def in_torch(model: torch.nn.Module) -> Engine:
    return lambda pixels: model(torch.from_numpy(pixels)).float()


def engines(
    name: str, weights: Path, folder: Path, calibration: list[np.ndarray]
) -> Iterator[tuple[str, Engine]]:
    import onnxruntime
    from onnxruntime import quantization

    best, exact = choose_hardware("cpu"), Timms(name, weights).eval()
    yield "timm, float32", in_torch(exact)
    if best.dtype == torch.bfloat16:
        yield "timm, bfloat16", in_torch(Timms(name, weights).eval().bfloat16())
    for precision in "float32", "bfloat16", "auto":
        hardware = choose_hardware("cpu", precision)
        if best.int8 if precision == "auto" else hardware.dtype in (torch.float32, best.dtype):
            yield f"Ours ({hardware})", in_torch(Dinov2(name, load_file(weights), hardware))

    plain, dynamic, static = (str(folder / f"{n}.onnx") for n in ("plain", "dynamic", "static"))
    torch.onnx.export(
        exact, (torch.tensor(calibration[0]),), plain, input_names=[INPUT], dynamo=False
    )
    products = {"per_channel": True, "op_types_to_quantize": ["MatMul"]}
    quantization.quantize_dynamic(plain, dynamic, **products)
    feeds = ({INPUT: pixels} for pixels in calibration)
    quantization.quantize_static(
        plain,
        static,
        SimpleNamespace(get_next=partial(next, feeds, None)),
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"MatMulConstBOnly": True, "OpTypesToExcludeOutputQuantization": ["MatMul"]},
        **products,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for title, file in ("float32", plain), ("dynamic int8", dynamic), ("calibrated int8", static):
        session = onnxruntime.InferenceSession(file, options)
        yield f"ONNX Runtime, {title}", lambda x, s=session: s.run(None, {INPUT: x})[0]

    if find_spec("openvino"):
        sys.modules["openvino_telemetry"] = None  # it then sends nothing
        import openvino

        low = "bf16" if best.dtype == torch.bfloat16 else "f32"
        ways = {"f32": (plain, "f32"), low: (plain, low), "calibrated int8": (static, low)}
        for title, (file, hint) in ways.items():
            choices = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": hint}
            compiled = openvino.Core().compile_model(file, "CPU", choices)
            yield f"OpenVINO, {title}", lambda x, model=compiled: model(x)[0]


@torch.no_grad()
def run(bench: Bench) -> Iterator[Table]:
    keep_freed_memory()
    torch.set_num_threads(1)
    settings, rows, exact = bench.settings(), [], None
    weights = find_weights(settings.backbone, settings.chosen.maps.weights)
    images = [
        np.array(Image.fromarray(read_image(example.file)).resize(SIZE), np.float32)[None]
        for example in bench.splits["train"][: 2 * COMPARED]
    ]
    with bench.scratch() as folder:
        for title, engine in engines(settings.backbone, weights, folder, images[COMPARED:]):
            outputs = [torch.as_tensor(engine(x)).flatten(0, -2) for x in images[:COMPARED]]
            exact = torch.cat(outputs) if exact is None else exact
            seconds = min(timeit.repeat(partial(engine, images[0]), number=1, repeat=3))
            cosine = torch.cosine_similarity(torch.cat(outputs), exact).mean()
            rows.append(
                {"Engine": title, "Milliseconds": 1000 * seconds, "Cosine": f"{cosine:.4f}"}
            )
    yield Table("Engines", rows, "One core, 972 cells; a cell's mean cosine to the first row's.")
