"""Drawn images and videos, and a detector that needs no model to find what is in them."""

import cv2
import numpy as np
from click.testing import CliRunner
from PIL import Image

from rcnn.cli import main
from rcnn.pipeline.data.dataset import all_images
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.detections import Detections

BOX = [16, 8, 48, 32]
MARKUP, FORMULA = '<b>&"é', "=1+2"
CLASSES = [MARKUP, FORMULA, "blue"]  # of what is red, green and blue
SCORES = [0.9, 0.7, 0.3]


def scene(channel=0, box=BOX):
    """96 x 64 pixels: a box of one primary colour on black, or none."""
    pixels = np.zeros((64, 96, 3), np.uint8)
    if channel is not None:
        pixels[box[1] : box[3], box[0] : box[2], channel] = 255
    return pixels


def find(pixels):
    rows = [
        ([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], channel)
        for channel in range(3)
        for ys, xs in [np.nonzero(pixels[..., channel] > 128)]
        if len(xs)
    ]
    channels = [channel for _, channel in rows]
    boxes = np.array([box for box, _ in rows], np.float32).reshape(-1, 4)
    return Detections(boxes, np.array(SCORES)[channels], np.array(CLASSES)[channels])


def save(path, channel=0, turned=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    image, exif = Image.fromarray(scene(channel)), Image.Exif()
    if turned:
        image, exif[274] = image.transpose(Image.Transpose.ROTATE_90), 6
    image.save(path, "PNG", exif=exif)  # whatever the name, so that no pixel changes


def film(path, frames=10):
    """Ten frames a second, in which the box moves 2 pixels a frame to the right."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (96, 64))
    for frame in range(frames):
        writer.write(scene(0, np.add(BOX, [2 * frame, 0] * 2))[..., ::-1].copy())
    writer.release()
    return path


def rcnn(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def predict(*arguments):
    return rcnn("predict", "model", *arguments)


def read_back(path):
    """Each image's (class, box) pairs, as training would read them."""
    reading = Reading(path, "auto", "stop")
    images = all_images(reading)
    reading.report.stop_on_errors()
    return {
        name: list(zip(image.labels, image.boxes.astype(float).round(2).tolist(), strict=True))
        for name, image in images.items()
    }


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
