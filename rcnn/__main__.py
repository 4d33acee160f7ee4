"""`python -m rcnn`."""

from rcnn.cli import run

run()
