"""Keeps modules that zot's libraries import, and that a run seldom uses, out of the start."""

import sys
from importlib import import_module
from types import ModuleType

# None in `sys.modules` makes an import fail, which the importers of these two groups expect.
UNUSED = ("bz2", "lzma", "httpx._main")  # shutil's, for archives; and httpx's own command line
HIDDEN = ("anyio", "h2")  # httpcore's, for asyncio and HTTP/2; the web server needs them later
DEFERRED = ("_colorize", "certifi", "idna", "shutil", "tempfile")


class _Deferred(ModuleType):
    """Imports the module of its name at first use. `LazyLoader` would not do: a second `import` sets that off."""

    def __getattr__(self, name: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


class LeanImports:
    """Imports after the block get the real modules, but for the `UNUSED`."""

    def __enter__(self) -> None:
        self._stand_ins = dict.fromkeys(HIDDEN) | {name: _Deferred(name) for name in DEFERRED}
        for name, stand_in in (dict.fromkeys(UNUSED) | self._stand_ins).items():
            sys.modules.setdefault(name, stand_in)  # type: ignore[arg-type]

    def __exit__(self, *_: object) -> None:
        for name, stand_in in self._stand_ins.items():
            if sys.modules.get(name, self) is stand_in:
                del sys.modules[name]
