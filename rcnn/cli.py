"""The `rcnn` command."""

import importlib
import io
import sys
from typing import Any

import click

from rcnn.commands.process import quick_exit
from rcnn.pipeline.errors import InputError, is_out_of_memory
from rcnn.pipeline.forks import allow_forks

COMMANDS = [
    "check",
    "init",
    "train",
    "predict",
    "curve",
    "suggest",
    "score",
    "compare",
    "export",
    "propose",
    "sample",
    "store",
    "stage",
]
OUT_OF_MEMORY = (
    "Out of memory; finished work is kept. Lower quality, or the method's maps.patches, "
    "maps.scales or svm.cache_size; take a narrower features.box_layer; set device to cpu; or use "
    "fewer cores, with RCNN_CORES=2."
)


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
        except (MemoryError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise click.ClickException(OUT_OF_MEMORY) from None
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rcnn")
def main() -> None:
    """Train object detectors in minutes on a CPU."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a class name's letters
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> None:
    """`main`, as the whole of a process."""
    allow_forks()
    with quick_exit():
        main(prog_name="rcnn")
