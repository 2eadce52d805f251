"""Tests against a real systemd. They take root, and `./dev system` runs them."""

import shutil
import subprocess
from pathlib import Path

import pytest
from machines import BED, Host, root_with_build, soon


def pytest_addoption(parser):
    parser.addoption("--packages", type=Path, help="the folder that `./dev package` filled")
    parser.addoption("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build",
                     help="without --packages: the build to install under /usr/local")


@pytest.fixture(scope="session")
def packages(request):
    return request.config.getoption("--packages") or pytest.skip("it takes --packages")


@pytest.fixture(scope="session")
def root(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("system") / "root"
    if packages := request.config.getoption("--packages"):
        debs = [deb for deb in packages.glob("*.deb") if "dbgsym" not in deb.name]
        subprocess.run([BED / "make-root", folder, *debs], check=True)
    else:
        root_with_build(request.config.getoption("--build"), folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def boot(root):
    yield lambda number: Host(number, root)
    Host.remove_all()


@pytest.fixture
def host(boot):
    return boot(1)


@pytest.fixture
def pair(boot):
    hosts = boot(1), boot(2)
    key = hosts[0].output("mpictl keygen key >/dev/null; base64 -w0 key")
    for host in hosts:
        host.output(f"""echo 'nodes = ["n[1-2]"]' >>/etc/mpid/mpid.toml; umask 077
                        base64 -d <<<{key} >/etc/mpid/cluster.key; systemctl restart mpid""")
    assert soon(lambda: hosts[0].output("mpictl nodes --json").count('"up"') == 2)
    return hosts
