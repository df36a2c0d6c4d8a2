"""A browser's process tree inside the virtual board, with a finger that the test moves."""

from support import needs
from support.vboard import PYTHON, UNLIMITED, limits, until

ALL_CPUS = "0-7"
CLUSTERS = {"0-3", "4-7"}
LAUNCHER = "camelctl run --"
FOLDER = "/tmp/browser"

_SCRIPTS = needs.PROJECT / "tests/vboard/guest"


class Browser:
    def __init__(self, board, host=f"{PYTHON} scroller.py", launcher=""):
        self._board = board
        scripts = " ".join(board.put(_SCRIPTS / name) for name in ("browser.sh", "scroller.py"))
        board.run(f"mkdir {FOLDER}; cp {scripts} {FOLDER}", user="user")
        board.start("browser", f"exec {launcher} bash {FOLDER}/browser.sh {host}", user="user")
        board.wait(f"test -s {FOLDER}/host.pid")
        pids = board.run(f"cd {FOLDER}; cat browser.pid renderer.pid host.pid").split()
        self.pid, self.renderer_pid, self.host_pid = pids

    def touch(self):
        self._board.run(f"touch {FOLDER}/finger")

    def scroll(self):
        """Put the finger down, and wait until the daemon has acted."""
        self.touch()
        until(lambda: self.renderer_cpus() in CLUSTERS and limits(self._board) != UNLIMITED, True)
        return self

    def lift(self):
        self._board.run(f"rm {FOLDER}/finger")

    def renderer_cpus(self):
        line = self._board.run(f"grep Cpus_allowed_list /proc/{self.renderer_pid}/status")
        return line.split()[1]

    def renderer_cgroup(self):
        return self._board.run(f"cat /proc/{self.renderer_pid}/cgroup")

    def is_released(self, to=UNLIMITED):
        """Wait until the clocks and the renderer are free; then, whether the browser still runs."""
        until(lambda: (limits(self._board), self.renderer_cpus()), (to, ALL_CPUS))
        states = self._board.run(f"ps -o state= -p {self.pid},{self.renderer_pid}")
        return states.split() == ["S", "S"]
