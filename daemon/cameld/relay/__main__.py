"""`python -m cameld.relay SOCKET COMPOSITOR DAEMON PID`, as `camelctl run` starts it.

It listens at SOCKET, and only then goes into the background, so that its exit status tells the
caller whether the browser can be sent there. Everything is imported by then, which lets a running
relay outlast an upgrade.
"""

import os
import resource
import signal
import socket
import sys
import syslog
from contextlib import suppress

from cameld.relay.loop import Relay


def main(path: str, compositor: str, daemon: str, launched_pid: str) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # keys pass through this process
    syslog.openlog("cameld-relay", syslog.LOG_PID)
    os.umask(0o077)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    relay = Relay(listener, compositor, daemon, int(launched_pid))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, relay.stop_when_unused)
    if os.fork():
        os._exit(0)
    try:
        relay.run()
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
