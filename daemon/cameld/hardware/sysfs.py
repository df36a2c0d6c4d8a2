"""Reading and writing kernel attributes, or plain files that stand in for them."""

import errno
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

CPU = "sys/devices/system/cpu"
_PAGE_BYTES = 4096
_MOST_MASKS = 64


def read_text(path: Path | str) -> str:
    """An attribute's text, or nothing if it cannot be read: they come and go."""
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            return os.pread(fd, _PAGE_BYTES, 0).decode(errors="surrogateescape")
        finally:
            os.close(fd)
    except OSError:
        return ""


def read_line(path: Path | str) -> str:
    return read_text(path).partition("\n")[0].strip()


def read_int(path: Path | str) -> int | None:
    try:
        return int(read_line(path))
    except ValueError:
        return None


def read_ints(path: Path) -> list[int]:
    return [int(word) for word in read_line(path).split() if word.isdecimal()]


def read_cpus(path: Path | str) -> frozenset[int]:
    try:
        return parse_cpus(read_line(path))
    except ValueError:
        return frozenset()


def is_plain(path: Path) -> bool:
    """Whether a file stores its text. A kernel attribute takes up no blocks."""
    try:
        return path.stat().st_blocks > 0
    except OSError:
        return False


@lru_cache(_MOST_MASKS)
def parse_cpus(text: str) -> frozenset[int]:
    """Take both of the kernel's spellings: `0-2,5` and `0 1 2 5`."""
    spans = (word.partition("-") for word in text.replace(",", " ").split())
    return frozenset(
        cpu for first, _, last in spans for cpu in range(int(first), int(last or first) + 1)
    )


def format_cpus(cpus: Iterable[int]) -> str:
    spans: list[list[int]] = []
    for cpu in sorted(cpus):
        if spans and spans[-1][1] == cpu - 1:
            spans[-1][1] = cpu
        else:
            spans.append([cpu, cpu])
    return ",".join([f"{first}-{last}" if last > first else str(first) for first, last in spans])


class Node:
    """A numeric attribute, kept open: that costs a third of opening it for each write."""

    __slots__ = ("fd", "path")

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fd = os.open(path, os.O_RDWR)

    def read(self) -> int:
        try:
            return int(os.pread(self.fd, 32, 0).partition(b"\n")[0])
        except ValueError:
            raise OSError(errno.ENODATA, "Does not hold a number") from None

    def write(self, value: int) -> None:
        os.pwrite(self.fd, b"%d\n" % value, 0)

    def close(self) -> None:
        os.close(self.fd)
