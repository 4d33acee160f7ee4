"""`python -m rcnn`."""

from rcnn.cli import main

main(prog_name="rcnn")
