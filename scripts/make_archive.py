"""Build the archive of zot that needs no Python, for this machine's system and processor, and its checksums.txt.

python3 scripts/make_archive.py [FOLDER]

It needs micromamba on PATH, and on Linux `strip`. FOLDER is dist unless it is given.

The archive holds a whole CPython, not a frozen program: zot starts its own Python for its workers and for
extensions, and pip adds extras to it. conda-forge's build runs from any folder, on systems years old, and finds its
libraries without LD_LIBRARY_PATH, which the user's commands would inherit.
"""

import hashlib
import io
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PYTHON = (CHECKOUT / ".python-version").read_text().strip()
OLDEST_GLIBC, OLDEST_MACOS = 28, 13  # 2.28; macOS 12 at first had no `readlink -f`
WINDOWS = sys.platform == "win32"
START = "from zot.cli.main import main\n\nmain()\n"

# What conda-forge's Python brings and zot has no use for. The GPL covers readline and the linker.
UNUSED_PACKAGES = re.compile(
    r"readline|libedit|ncurses|tk|ld_impl_.*|libgcc.*|libgomp|_openmp_mutex|vcomp14|vc|ucrt|ca-certificates|tzdata"
)
UNUSED_FILES = re.compile(
    r"""(Library/)?(include|share|man|etc|ssl|libs|Tools|Scripts|compiler_compat|[\w-]+-conda[\w-]+)/.*
    | Library/(lib|cmake)/.* | Library/bin/.*(?<!\.dll) | bin/(?!python3(\.\d\d)?$).*
    | lib/(pkgconfig|cmake)/.* | lib/libpython.* | lib/python3\.\d | .*/conda-site\.pth | .*/__pycache__/.*
    | .*\.(a|pdb) | (Lib|lib/python[\d.]+)/(test|idlelib|tkinter|turtledemo|curses|ensurepip|config-[^/]*)/.*
    | (DLLs|.*/lib-dynload)/(_test|_ctypes_test|_tkinter|_curses|readline|xx).*""",
    re.VERBOSE,
)
WITHOUT_COPYRIGHT = {"libsqlite"}


def run(*argv: str | Path) -> None:
    if subprocess.run(argv, stdin=subprocess.DEVNULL).returncode:
        sys.exit(f"this failed: {' '.join(map(str, argv))}")


def python_in(prefix: Path) -> Path:
    return prefix / ("python.exe" if WINDOWS else "bin/python3")


def packages_in(prefix: Path) -> Path:
    return prefix / ("Lib" if WINDOWS else f"lib/python{PYTHON}") / "site-packages"


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def fetch_python(prefix: Path) -> None:
    # Some paths are compiled in. They must not lead to a temporary folder, where anyone could put an openssl.cnf.
    relocated = [] if WINDOWS else ["--relocate-prefix", "/usr"]
    channel = ["--override-channels", "--channel", "conda-forge"]
    wanted = [f"python={PYTHON}.*=*_cp{PYTHON.replace('.', '')}", "pip"]  # not the free-threaded build
    run("micromamba", "create", "--yes", "--quiet", "--no-pyc", "--prefix", prefix, *relocated, *channel, *wanted)


def copy_python(prefix: Path, runtime: Path) -> Iterator[tuple[str, list[Path]]]:
    """Copy what is of use. Yield the title and the licence files of each package that had some."""
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        names = [name for name in package["files"] if not UNUSED_FILES.fullmatch(name.replace("\\", "/"))]
        if UNUSED_PACKAGES.fullmatch(package["name"]) or not names:
            continue
        for name in names:
            (runtime / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(prefix / name, runtime / name, follow_symlinks=False)
        if package["name"] not in WITHOUT_COPYRIGHT:
            licences = files_in(Path(package["extracted_package_dir"], "info/licenses"))
            yield f"{package['name']} {package['version']}", licences
    if sys.platform == "linux":  # four fifths of these are for a debugger
        run("strip", "--strip-unneeded", python_in(runtime).resolve(), *runtime.glob("lib/*/lib-dynload/*.so"))


def wheel_platforms() -> list[str]:
    """Left to itself, pip would pick wheels that need a system as new as this one."""
    machine = platform.machine()
    if sys.platform == "linux":
        return [f"manylinux_2_{minor}_{machine}" for minor in range(OLDEST_GLIBC, 4, -1)] + [f"manylinux2014_{machine}"]
    return ["win_amd64" if WINDOWS else f"macosx_{OLDEST_MACOS}_0_{machine}"]


def install_zot(prefix: Path, runtime: Path) -> Iterator[tuple[str, list[Path]]]:
    """Yield the title and the licence files of each package that zot needs."""
    pip, target = (python_in(prefix), "-I", "-m", "pip", "--quiet", "--disable-pip-version-check"), prefix / "target"
    run(*pip, "wheel", "--no-deps", "--wheel-dir", prefix, CHECKOUT)
    (wheel,) = prefix.glob("*.whl")
    options = ["--only-binary=:all:", "--no-compile", *(f"--platform={name}" for name in wheel_platforms())]
    run(*pip, "install", "--root-user-action=ignore", "--target", target, *options, f"{wheel}[web]")
    naming_this_machine = shutil.ignore_patterns("bin", "direct_url.json")
    shutil.copytree(target, packages_in(runtime), ignore=naming_this_machine, dirs_exist_ok=True)
    (runtime / "start.py").write_text(START)
    for info in sorted(target.glob("*.dist-info")):
        if not info.name.startswith("zot_agent-"):
            licences = [path for path in files_in(info) if re.search(r"(?i)licen[cs]e|copying|notice", path.name)]
            yield info.stem.replace("-", " "), licences


def compile_all(runtime: Path) -> None:
    """Python trusts these files whatever their dates, so a start never compiles, even in a read-only folder."""
    options = ("-q", "-f", "-j0", "--invalidation-mode=unchecked-hash", "-s", runtime, "-x", r"site-packages.pip\b")
    run(python_in(runtime), "-I", "-B", "-m", "compileall", *options, runtime)


def notices(packages: list[tuple[str, list[Path]]]) -> bytes:
    parts = [b"zot comes with the software below, each part under its own licence, and with SQLite (public domain)."]
    for title, licences in packages:
        if not licences:
            sys.exit(f"{title} has no licence file to pass on")
        parts += [f"===== {title}: {path.name} =====\n\n".encode() + path.read_bytes().strip() for path in licences]
    return b"\n\n".join(parts) + b"\n"


def name_for(runtime: Path) -> str:
    """Each build has a folder of its own, so an upgrade changes no file of a zot that runs."""
    digest = hashlib.sha256()
    for path in files_in(runtime):
        digest.update(path.relative_to(runtime).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return f".zot-runtime-{digest.hexdigest()[:12]}"


def write_tar(file: io.BufferedIOBase, paths: list[Path]) -> None:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        member.mode, member.mtime = 0o755 if member.mode & 0o100 else 0o644, int(member.mtime)
        return member

    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as tar:
        for path in paths:
            tar.add(path, path.name, filter=anonymous)


def write_script(runtime: Path, program: Path) -> None:
    """One file that holds all, as people, and the JavaScript SDK's installer, copy `zot` alone out of an archive."""
    script = (CHECKOUT / "scripts/launcher.sh").read_bytes().replace(b"@RUNTIME@", runtime.name.encode())
    with program.open("wb") as file:
        file.write(script.replace(b"@OFFSET@", b"%-8d" % (len(script) + 1)))
        write_tar(file, [runtime])
    program.chmod(0o755)


def write_exe(runtime: Path, program: Path) -> None:
    """The launcher that pip gives every command on Windows: a stub, a line that names a Python, and a zip to run."""
    stub = (packages_in(runtime) / "pip/_vendor/distlib/t64.exe").read_bytes()
    with zipfile.ZipFile(main := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", START)
    program.write_bytes(stub + rf"#!<launcher_dir>\{runtime.name}\python.exe -I".encode() + b"\n" + main.getvalue())


def archive_name() -> str:
    """As the Go program's releases have it."""
    version = re.findall(r'__version__ = "(.+)"', (CHECKOUT / "zot/__init__.py").read_text())[0]
    if WINDOWS:
        return f"zot_{version}_windows_amd64.zip"
    processor = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    return f"zot_{version}_{sys.platform}_{processor}.tar.gz"


def build(work: Path) -> Path:
    prefix, runtime, contents = work / "conda", work / "runtime", work / "contents"
    fetch_python(prefix)
    packages = [*copy_python(prefix, runtime), *install_zot(prefix, runtime)]
    compile_all(runtime)
    contents.mkdir()
    for folder in (runtime, contents):
        (folder / "THIRD-PARTY.txt").write_bytes(notices(packages))
        shutil.copy(CHECKOUT / "LICENSE", folder)
    shutil.copy(CHECKOUT / "README.md", contents)
    archive = work / archive_name()
    if WINDOWS:
        write_exe(runtime.rename(contents / name_for(runtime)), contents / "zot.exe")
        shutil.make_archive(str(archive.with_suffix("")), "zip", contents)
    else:
        write_script(runtime.rename(work / name_for(runtime)), contents / "zot")
        with archive.open("wb") as file:
            write_tar(file, files_in(contents))
    return archive


def main() -> None:
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-") or not shutil.which("micromamba"):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]) if sys.argv[1:] else CHECKOUT / "dist"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        built = build(Path(work))
        archive = Path(shutil.move(built, folder / built.name))
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    (folder / "checksums.txt").write_text(f"{digest}  {archive.name}\n", newline="\n")
    print(archive)


if __name__ == "__main__":
    main()
