"""What is going wrong now, for `status`. Each distinct fault is logged only once."""

import structlog

_log = structlog.get_logger()


class Faults:
    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._logged: set[str] = set()

    def report(self, subject: str, error: OSError) -> None:
        message = self.current[subject] = f"cannot set {subject}: {error.strerror}"
        if message not in self._logged:
            self._logged.add(message)
            _log.warning("hardware fault", problem=message, hint="run `camelctl doctor`")
