"""The optional parts of the package, and what to say when one is missing."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from actors.failures import Failure

NEEDS_3_14 = ", and zot on Python 3.14 until onnxruntime has a build for this one"


def require(extra: str, *modules: str) -> None:
    """Raise a `Failure` with the command that installs `extra`, unless all of `modules` are there."""
    if not all(map(find_spec, modules)):
        command = " ".join(map(_quoted, [*_installer(), *_packages_of(extra)]))
        caveat = NEEDS_3_14 if extra == "voice" and sys.version_info[:2] != (3, 14) else ""
        raise Failure(f"this needs zot's `{extra}` extra{caveat}; install it with: {command}")


def _quoted(word: str) -> str:
    if sys.platform == "win32":
        return f'"{word}"' if set(word) & set(" <>,") else word
    return shlex.quote(word)


def _installer() -> list[str]:
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return ["pipx", "inject", "zot-agent"]
    if not find_spec("pip"):  # as in all that uv makes
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, *(["-I"] if sys.flags.isolated else []), "-m", "pip", "install"]


def _packages_of(extra: str) -> list[str]:
    """Not `zot-agent[extra]`, for which an installer may go to an index, where that name is anyone's to take."""
    from importlib.metadata import requires

    lines = (line.partition(";") for line in requires("zot-agent") or ())
    return [package.strip() for package, _, marker in lines if f"extra == '{extra}'" in marker]
