"""One module per `camel-lab evaluate` study."""

from cameld.cli import Commands

command = Commands("evaluate", package=__name__, help="Score cameld against its targets.")
