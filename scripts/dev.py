"""Run zot or its tests from this checkout, after setting up .venv if that is missing or out of date.

python3 scripts/dev.py zot [ARGUMENTS]
python3 scripts/dev.py test [PYTEST'S ARGUMENTS]
python3 scripts/dev.py install
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
ENVIRONMENT = CHECKOUT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin")


def install(extras: str) -> None:
    stamp, wanted = ENVIRONMENT / f"installed{extras}", (CHECKOUT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Setting up {ENVIRONMENT}", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    if subprocess.run(pip, cwd=CHECKOUT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit("pip could not install zot")
    stamp.write_bytes(wanted)


def main() -> None:
    task, *arguments = sys.argv[1:] or [""]
    if task == "install":
        install("[dev]")
        return
    if task == "zot":
        install("")
        argv = [str(PROGRAMS / "zot"), *arguments]
    elif task == "test":
        install("[dev]")
        os.chdir(CHECKOUT)
        if sys.platform == "win32":
            os.environ["PYTHONUTF8"] = "1"  # for the tests' own files; the zots that they start do not get it
        workers = min((os.cpu_count() or 1) + 1, 8)  # one more than there are cores, as tests spend time waiting
        argv = [str(PROGRAMS / "python"), "-m", "pytest", "-q", "-n", str(workers), *arguments]
    else:
        sys.exit(__doc__)
    if sys.platform == "win32":
        sys.exit(subprocess.call(argv))
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main()
