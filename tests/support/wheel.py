import subprocess
import sys

from support import needs


def build_wheel(folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", folder]
    subprocess.run(command, cwd=needs.PROJECT, check=True, capture_output=True)
    (wheel,) = folder.glob("cameld-*.whl")
    return wheel
