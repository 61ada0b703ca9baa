"""install.ps1, in whichever PowerShell there is. It runs nothing that it installs, so any system will do."""

import shutil
import zipfile

import pytest

from tests.shipping.release import POWERSHELL
from tests.support.manual import ROOT, example

pytestmark = pytest.mark.skipif(not POWERSHELL, reason="needs PowerShell")


def publish(release, version):
    with zipfile.ZipFile(archive := release.folder / f"zot_{version}_windows_amd64.zip", "w") as zipped:
        zipped.writestr("zot.exe", f"MZ .zot-runtime-{version}")
        zipped.writestr(f".zot-runtime-{version}/python.exe", "MZ")
    (other := release.folder / f"zot_{version}_linux_amd64.tar.gz").touch()
    release.publish(other, archive)
    return archive


def test_upgrades_keep_the_runtime_before_and_a_bad_one_changes_nothing(user, release):
    for version in ("1.0", "2.0", "3.0"):
        publish(release, version)
        done = user.install_ps1(release.url)
        assert done.returncode == 0 and f"Installed zot {version}" in done.stdout, done.stderr
    publish(release, "4.0").write_bytes(b"something else")
    done = user.install_ps1(release.url)
    assert done.returncode == 1 and "checksum" in done.stderr
    assert (user.runtimes(), (user.folder / "zot.exe").read_text()) == (["2.0", "3.0"], "MZ .zot-runtime-3.0")


def test_the_manuals_line_installs_zot(user, release):
    publish(release, "1.0")
    shutil.copy(ROOT / "install.ps1", release.folder)
    user.env |= {"ZOT_INSTALL_DIR": str(user.folder)}
    line = example("docs/install.md", "/install.ps1").strip()
    done = user.run(POWERSHELL, "-NoProfile", "-Command", f"$release = '{release.url}'; {line} -NoModifyPath")
    assert done.returncode == 0 and user.runtimes() == ["1.0"], done.stderr
