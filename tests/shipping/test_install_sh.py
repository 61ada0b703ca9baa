"""install.sh and the real launcher, around a shell script that stands in for Python."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from scripts.make_archive import archive_name, write_script, write_tar
from tests.support.manual import ROOT, example
from zot import __version__

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="install.sh is for Linux and macOS")

PYTHON = """#!/bin/bash -p
shift 2
case $1 in
  --version) echo "zot VERSION" ;;
  wait) echo ready; read -r _; cat "${0%/*}/../late" ;;
  *) "$@" ;;
esac
"""


def program(folder, version, python=PYTHON):
    with tempfile.TemporaryDirectory() as work:
        # The name is this test's own, as the installer looks for it among all processes.
        (runtime := Path(work, f".zot-runtime-{version}-{os.getpid()}")).joinpath("bin").mkdir(parents=True)
        (runtime / "late").write_text(f"a module of {version}")
        (runtime / "bin/python3").write_text(python.replace("VERSION", version))
        (runtime / "bin/python3").chmod(0o755)
        write_script(runtime, folder / "zot")
    return folder / "zot"


def publish(release, version, **options):
    archive = release.folder / archive_name().replace(__version__, version)
    with archive.open("wb") as file:
        write_tar(file, [program(release.folder, version, **options)])
    (other := release.folder / f"zot_{version}_plan9_amd64.tar.gz").touch()
    release.publish(other, archive)
    return archive


def install(user, release, version):
    publish(release, version)
    done = user.install(release.url)
    assert done.returncode == 0, done.stderr
    return done.stdout


def version_of(user):
    return user.run(user.bin / "zot", "--version").stdout.strip()


def test_the_manuals_line_installs_zot_and_puts_it_on_path_once(user, release):
    publish(release, "1.0")
    shutil.copy(ROOT / "install.sh", release.folder)
    user.env["RELEASE"] = release.url
    for _ in range(2):
        done = user.run("sh", "-c", example("docs/install.md", "/install.sh"))
        assert (done.returncode, done.stderr) == (0, "") and "Installed zot 1.0" in done.stdout
    assert (user.home / ".profile").read_text().count("PATH=") == 1
    assert user.run("sh", "-c", ". ./.profile; zot --version").stdout == "zot 1.0\n"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_new_terminal_finds_zot(user, release, shell):
    user.env["SHELL"] = shutil.which(shell) or pytest.skip(f"needs {shell}")
    (user.home / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish reads every man page
    install(user, release, "1.0")
    flags = "-c" if shell == "fish" else "-lic" if sys.platform == "darwin" else "-ic"
    assert "zot 1.0\n" in user.run(shell, flags, "zot --version", start_new_session=True).stdout


def test_profiles_are_left_alone_when_told_or_when_there_is_no_need(user, release):
    publish(release, "1.0")
    assert "export PATH=" in user.install("--no-modify-path", release.url + "/").stdout
    user.env["PATH"] = f"{release.folder}:{user.bin}:{user.env['PATH']}"
    assert f"Another zot comes before it on PATH: {release.folder}/zot" in user.install(release.url).stdout
    assert [path.name for path in user.home.iterdir()] == [".local"]


def test_the_zot_that_was_there_is_kept(user, release):
    user.bin.mkdir(parents=True)
    (user.bin / "zot").write_text("the Go program")
    for version in ("1.0", "2.0"):
        install(user, release, version)
    assert (version_of(user), (user.bin / "zot.old").read_text()) == ("zot 2.0", "the Go program")


@pytest.mark.skipif(not shutil.which("ps"), reason="without ps, no old runtime is removed")
def test_upgrades_spare_a_running_zot_and_clear_away_the_rest(user, release):
    install(user, release, "1.0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([user.bin / "zot", "wait"], env=user.env, **pipes) as running:
        assert running.stdout.readline() == b"ready\n"
        for version in ("2.0", "3.0", "4.0"):
            install(user, release, version)
        assert [name[:3] for name in user.runtimes()] == ["1.0", "3.0", "4.0"]
        assert running.communicate(b"\n")[0] == b"a module of 1.0"
    install(user, release, "5.0")
    assert ([name[:3] for name in user.runtimes()], version_of(user)) == (["4.0", "5.0"], "zot 5.0")


def test_a_bad_release_leaves_the_old_install(user, release):
    def refused(words, url=release.url):
        done = user.install(url)
        assert done.returncode == 1 and words in done.stderr, done.stderr
        assert (version_of(user), len(user.runtimes())) == ("zot 1.0", 1)

    install(user, release, "1.0")
    archive = publish(release, "2.0")
    archive.write_bytes(archive.read_bytes()[:-20])
    refused("does not match its checksum")
    release.publish(archive)
    refused("cannot unpack")
    release.publish(archive, archive)
    refused("several archives")
    release.publish()
    refused("lists no archive")
    publish(release, "2.0", python="#!/nowhere/ld-linux.so")
    refused("does not run here")
    archive.unlink()
    refused("cannot download")
    refused("must start with https://", release.url.replace("http:", "ftp:"))


def test_a_script_that_is_cut_short_does_nothing(user, release):
    publish(release, "1.0")
    script = (ROOT / "install.sh").read_text().rstrip()
    user.env["ZOT_RELEASE_URL"] = release.url
    for end in [*range(0, len(script), 211), *range(len(script) - 30, len(script))]:
        user.run("sh", input=script[:end])
        assert not any(user.home.iterdir()), script[:end][-80:]
    assert user.run("sh", input=script).returncode == 0 and version_of(user) == "zot 1.0"


def test_the_file_runs_alone_from_anywhere_however_many_start_at_once(user, tmp_path):
    (tmp_path / "link").symlink_to(program(user.home, "1.0").relative_to(tmp_path))
    argv = ["./link", "/bin/echo", "a  b", "*", ""]
    started = [subprocess.Popen(argv, cwd=tmp_path, env={"PATH": "/nowhere"}, stdout=subprocess.PIPE) for _ in range(4)]
    assert [child.communicate()[0] for child in started] == [b"a  b * \n"] * 4
    assert len(list(user.home.glob(".zot-*"))) == 1


def test_the_environment_passes_through_as_it_is(user):
    (user.home / "startup").write_text("echo this is BASH_ENV")
    user.env |= {"a.b-c": "1", "BASH_FUNC_mkdir%%": "() { false; }", "BASH_ENV": "startup", "TAR_OPTIONS": "--no"}
    seen = dict(line.split("=", 1) for line in user.run(program(user.home, "1.0"), "env").stdout.splitlines())
    assert {name: seen[name] for name in seen.keys() - {"PWD", "OLDPWD", "SHLVL", "_"}} == user.env


def test_it_runs_nothing_that_another_user_could_have_put_beside_it(user, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o1777)
    (shared / f".zot-runtime-1.0-{os.getpid()}").mkdir()
    assert user.run(program(shared, "1.0"), "--version").stdout == "zot 1.0\n" and len(user.runtimes()) == 1


def test_a_file_that_is_cut_short_says_so_and_leaves_nothing(user):
    file = program(user.home, "1.0")
    file.write_bytes(file.read_bytes()[:-40])
    done = user.run(file, "--version")
    assert done.returncode == 1 and "download it again" in done.stderr and list(user.home.iterdir()) == [file]
