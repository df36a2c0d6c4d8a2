"""`camelctl completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "fish": FishComplete, "zsh": ZshComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    bash  eval "$(camelctl completion bash)"
    zsh   eval "$(camelctl completion zsh)"
    fish  camelctl completion fish | source
    """
    camelctl = context.find_root().command
    click.echo(_SHELLS[shell](camelctl, {}, "camelctl", "_CAMELCTL_COMPLETE").source())
