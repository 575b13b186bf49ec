"""Finds the programs that tests run. `python -m tests.support.programs` (`make tools`) installs the missing ones."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"

# program: (Debian package, conda-forge package)
PACKAGES = {
    "openssl": ("openssl", "openssl"),
    "postgres": ("postgresql", "postgresql"),
    "redis-server": ("redis-server", "redis-server"),
    "etcd": ("etcd-server", "etcd"),
    "prometheus": ("prometheus", "prometheus"),
    "chromium-headless-shell": ("chromium-headless-shell", None),
    "kube-apiserver": (None, "kubernetes-server"),
    "kube-controller-manager": (None, "kubernetes-server"),
    "kubectl": (None, "kubernetes-client"),
    "weed": (None, "seaweedfs"),
    "helm": (None, "kubernetes-helm"),
    "docker-compose": (None, "docker-compose"),
}
# A whole browser works too, but takes a second of CPU for each window that a test opens.
SUBSTITUTES = {"chromium-headless-shell": ("chromium", "chromium-browser", "google-chrome")}


def _which(name):
    folders = [
        os.environ.get("PATH", os.defpath),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),  # Debian keeps these off PATH
        TOOLS / "bin",
        TOOLS / "lib/docker/cli-plugins",
    ]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def find(name):
    return next(filter(None, map(_which, (name, *SUBSTITUTES.get(name, ())))), None)


def program(name):
    """The program's path. Without it the test is skipped, which under CI=true is a failure."""
    return find(name) or pytest.skip(f"{name} is not installed: run `make tools`, or put it on PATH")


def _missing_packages(column):
    return sorted({packages[column] for name, packages in PACKAGES.items() if packages[column] and not _which(name)})


def _install_with_apt():
    packages = _missing_packages(0)
    if not packages or not shutil.which("apt-get"):
        return
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid() != 0:
        if not shutil.which("sudo"):
            return
        apt = ["sudo", "--non-interactive", *apt]
    print("Installing with apt:", *packages, flush=True)
    if subprocess.run([*apt, "update"], check=False).returncode == 0:
        for package in packages:  # singly, so that one which this release lacks does not stop the others
            subprocess.run([*apt, "install", "-y", "--no-install-recommends", package], check=False)


def _install_with_micromamba():
    packages = _missing_packages(1)
    if not packages or not shutil.which("micromamba"):
        return
    print(f"Installing with micromamba into {TOOLS}:", *packages, flush=True)
    verb = "install" if (TOOLS / "conda-meta").is_dir() else "create"
    options = ["--yes", "--quiet", "--prefix", TOOLS, "--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", verb, *options, *packages], check=False)


if __name__ == "__main__":
    _install_with_apt()
    _install_with_micromamba()
    if missing := [name for name in PACKAGES if not find(name)]:
        print(f"NOT INSTALLED: {', '.join(missing)}. Tests that need them are skipped, or fail under CI=true.")
        print("Put them on PATH, or install micromamba and run `make tools` again.")
