"""The `camel-lab` entry point."""

import re
from typing import Any

import click

from cameld.cli import Commands

_HOW_TO_INSTALL = """\
The lab needs more libraries than the daemon, and {missing} is missing. If cameld was installed
  with pip      pip install '.[lab]'    (or 'WHEEL[lab]', or 'cameld[lab] @ git+URL')
  with make     sudo make install EXTRAS=lab
  as a package  sudo apt install {packages}"""


class LabCommands(Commands):
    """The lab is installed with the daemon, but its libraries are an extra."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            raise click.ClickException(_advice(error)) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        try:
            super().format_commands(ctx, formatter)
        except ModuleNotFoundError as error:
            names = ", ".join(self.list_commands(ctx))
            formatter.write(f"\nCommands: {names}\n\n{_advice(error)}\n")


def _advice(error: ModuleNotFoundError) -> str:
    """What to install. An import error that is not about the extra is a fault, and is raised."""
    from importlib.metadata import requires  # which would add 25 ms to every start

    lines = "\n".join(requires("cameld") or []).replace("scikit-learn", "sklearn")
    libraries = re.findall(r"^(\w+).*extra == .lab.", lines, re.MULTILINE)
    missing = (error.name or "").partition(".")[0]
    if missing not in libraries:
        raise error
    packages = " ".join(f"python3-{name}" for name in libraries)
    return _HOW_TO_INSTALL.format(missing=missing, packages=packages)


@click.group(cls=LabCommands, package="camel_lab.commands")
@click.version_option(package_name="cameld")
def main() -> None:
    """Replay traces, measure pages, train models and evaluate cameld."""
