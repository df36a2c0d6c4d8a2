"""`camelctl` and `camel-lab`, run in the test's own process."""

import json

from click.testing import CliRunner

import camel_lab.main
import cameld.ctl.main


def lab(*args):
    """Run `camel-lab`, and return click's result."""
    return CliRunner().invoke(camel_lab.main.main, list(map(str, args)), catch_exceptions=False)


def ctl(socket, *args, exit_code=0):
    """Run `camelctl`, and return what it printed: parsed, if `--json` was given."""
    result = CliRunner().invoke(cameld.ctl.main.main, ["--socket", str(socket), *map(str, args)])
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout) if "--json" in args else result.output
