"""Builds the board's kernel and root file system from Debian 13, cached by what went into them."""

import fcntl
import hashlib
import lzma
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cameld.errors import UserError
from cameld.installer.packages import WITH_DEBIAN_LIBRARIES

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cameld-vboard"
SUITE = "trixie"

_KERNEL_PACKAGES = ("?essential", "linux-headers-amd64", "make", "mawk", "busybox-static")
_MODULES = (
    *("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "9pnet_virtio", "9p"),
    *("governor_simpleondemand", "cpufreq_powersave", "evdev", "uinput"),
)
# The guest has no network, so what the installer would fetch is there already.
_ROOT_PACKAGES = (
    *WITH_DEBIAN_LIBRARIES,
    *("systemd-sysv", "udev", "dbus", "dbus-user-session", "libpam-systemd", "procps"),
    *("util-linux-extra", "python3-pytest", "python3-pytest-timeout", "python3-pytest-xdist"),
    *("python3-hypothesis", "passwd"),
)


@dataclass(frozen=True)
class Image:
    kernel: Path
    initramfs: Path
    disk: Path
    root: Path  # what is on the disk, as a folder


def build() -> Image:
    kernel_inputs = [*sorted((HERE / "module").iterdir()), HERE / "guest/init"]
    with ThreadPoolExecutor() as pool:
        kernel = pool.submit(
            _cached, "kernel", _build_kernel, _KERNEL_PACKAGES + _MODULES, kernel_inputs
        )
        root = _cached("root", _build_root, _ROOT_PACKAGES, [HERE / "guest/setup.sh"])
    boot = kernel.result()
    return Image(boot / "vmlinuz", boot / "initramfs", root / "disk.ext4", root / "tree")


def _cached(
    name: str, make: Callable[[Path], None], words: Sequence[str], files: Sequence[Path]
) -> Path:
    inputs = repr([SUITE, words, [file.read_bytes() for file in files]])
    folder = CACHE / f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            if os.geteuid() != 0:
                raise UserError("Building the virtual board needs root.")
            _run("rm", "-rf", "--one-file-system", folder)
            folder.mkdir()
            make(folder)
            (folder / "complete").touch()
    return folder


def _build_kernel(out: Path) -> None:
    # Unpacking is enough to run the compiler, and much quicker than installing.
    tree = out / "tree"
    _bootstrap(tree, _KERNEL_PACKAGES, "--variant=extract")
    shutil.copytree(HERE / "module", tree / "vboard")
    (headers,) = (tree / "usr/src").glob("linux-headers-*-amd64")
    _run("chroot", tree, "make", "-C", headers.relative_to(tree), "M=/vboard", "AWK=mawk")
    shutil.copy(next((tree / "boot").glob("vmlinuz-*")), out / "vmlinuz")

    stage = tree / "initramfs"
    (stage / "modules").mkdir(parents=True)
    shutil.copy(HERE / "guest/init", stage)
    shutil.copy(tree / "usr/bin/busybox", stage)
    files = {
        file.name.removesuffix(".ko.xz").replace("-", "_"): file
        for file in (tree / "usr/lib/modules").glob("*/kernel/**/*.ko.xz")
    }
    modules = dict(_with_dependencies(_MODULES, files))
    modules["vboard"] = (tree / "vboard/vboard.ko").read_bytes()
    for position, (name, code) in enumerate(modules.items()):
        (stage / f"modules/{position:02}-{name}.ko").write_bytes(code)
    _run("sh", "-c", 'cd "$0" && find . | cpio -o -H newc >"$1"', stage, out / "initramfs")
    shutil.rmtree(tree)


def _with_dependencies(names: Sequence[str], files: dict[str, Path]) -> Iterator[tuple[str, bytes]]:
    """Modules in loading order. One that has no file is built into the kernel."""
    for name in filter(files.__contains__, names):
        code = lzma.decompress(files[name].read_bytes())
        depends = re.findall(rb"depends=([\w,-]*)\0", code)[0].decode()
        yield from _with_dependencies(depends.replace("-", "_").split(","), files)
        yield name, code


def _build_root(out: Path) -> None:
    tree = out / "tree"
    _bootstrap(tree, _ROOT_PACKAGES, "--variant=apt")
    _run("chroot", tree, "sh", "-c", (HERE / "guest/setup.sh").read_text())
    _run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", tree, out / "disk.ext4", "2G")


def _bootstrap(tree: Path, packages: Sequence[str], *options: str) -> None:
    # Its own mount namespace, so that an interrupted build leaves nothing mounted.
    _run(
        *("unshare", "--mount", "mmdebstrap", "--architectures=amd64", *options),
        *("--dpkgopt=force-unsafe-io", *(f"--include={name}" for name in packages)),
        *(SUITE, tree, _mirror()),
    )


def _mirror() -> str:
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise UserError("apt knows no Debian mirror. Run `apt-get update` on a Debian host.")
    return mirrors[0]


def _run(*command: str | Path) -> str:
    if not shutil.which(command[0]):
        raise UserError(f"The virtual board needs {command[0]}: see docs/virtual-board.md.")
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise UserError(f"Could not build the virtual board:\n{done.stdout[-3000:]}")
    return done.stdout
