"""The `rcnn` command."""

import importlib
import io
import sys
from typing import Any

import click

from rcnn.pipeline.errors import InputError

COMMANDS = ["check", "init", "train", "predict", "score", "propose", "sample", "store", "stage"]


class Commands(click.Group):
    """Loads `rcnn.commands.NAME.command` on demand, and shows a user's fault as one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"rcnn.commands.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rcnn")
def main() -> None:
    """Train object detectors in minutes on a CPU."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a class name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
