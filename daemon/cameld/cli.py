"""What `camelctl` and `camel-lab` have in common."""

import importlib
import json
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from cameld import paths
from cameld.errors import UserError
from cameld.text import printable_message

_TYPED = "cameld.arguments"  # in a context's `meta`

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
socket_option = click.option(
    "--socket",
    type=click.Path(path_type=Path, readable=False),
    default=paths.SOCKET,
    envvar="CAMELD_SOCKET",
    show_default=True,
    help="The daemon's socket.",
)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


class Commands(click.Group):
    """A group with one module per command, imported on use so that each starts quickly."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        kwargs["context_settings"] = {"help_option_names": ["-h", "--help"]}
        super().__init__(*args, **kwargs)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        path = importlib.import_module(self._package).__path__
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(path)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        # Its whole first sentence, which click would cut to fit one line of the list.
        command.short_help = command.get_short_help_str(limit=200)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta.setdefault(_TYPED, list(args))
        with _errors_as_text(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_as_text(ctx):
            return super().invoke(ctx)


@contextmanager
def _errors_as_text(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly on this one
    except (UserError, OSError) as error:
        raise click.ClickException(printable_message(str(error), ctx.meta[_TYPED])) from error
    except click.ClickException as error:
        error.message = printable_message(error.message, ctx.meta[_TYPED])  # type: ignore[misc]
        raise
