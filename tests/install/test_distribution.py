"""Installed outside the checkout, cameld has all that it needs. Only the libraries are borrowed."""

import json
import subprocess
import sys
import venv

import pytest

from support import needs
from support.wheel import build_wheel


def git_url(_):
    """What is committed, so this also notices a file that was never added."""
    needs.program("git")
    if not (needs.PROJECT / ".git").exists():
        needs.missing("needs a git checkout")
    return f"git+{needs.PROJECT.as_uri()}"


@pytest.mark.parametrize("source", [build_wheel, git_url])
def test_the_demo_runs_on_an_installed_daemon(source, tmp_path):
    def run(program, *args):
        command = [tmp_path / "venv/bin" / program, *args]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    venv.create(tmp_path / "venv", symlinks=True)
    (site_packages,) = tmp_path.glob("venv/lib/*/site-packages")
    libraries = [folder for folder in sys.path if folder.endswith("-packages")]
    (site_packages / "borrowed.pth").write_text("\n".join(libraries))
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"]
    run("python", "-m", "pip", "install", "--ignore-installed", *offline, source(tmp_path))

    where = run("python", "-c", "from cameld import paths; print(paths.MODELS.resolve())")
    assert where.startswith(str(site_packages.resolve()))
    for shipped in ("systemd/cameld.service", "browser/manifest.json"):
        assert (site_packages / "cameld/share" / shipped).is_file()
    demo = json.loads(run("camel-lab", "demo", "--json"))
    assert demo["decisions"] > 0
    assert 0 < demo["saving"] < 1
