"""Where shipped files are, and where a running service keeps its own."""

from pathlib import Path

_SHARE = Path(__file__).parent / "share"
MODELS = _SHARE / "models"
BROWSER = _SHARE / "browser"
SYSTEMD = _SHARE / "systemd"

CONFIG = Path("/etc/cameld/cameld.toml")
RUNTIME_DIR = Path("/run/cameld")
SOCKET = RUNTIME_DIR / "cameld.sock"
STATE_DIR = Path("/var/lib/cameld")
