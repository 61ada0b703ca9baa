"""The far side of `offload`: calls one function for the parent process, and exits."""

import faulthandler
import importlib
import os
import pickle
import sys

LIFETIME = 90  # seconds; more than any caller waits


def main() -> None:
    faulthandler.dump_traceback_later(LIFETIME, exit=True)  # if zot was killed; it fires even inside a regex
    module, name, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = True, getattr(importlib.import_module(module), name)(*arguments)
    except (ValueError, OSError) as error:
        outcome = False, str(error)
    pickle.dump(outcome, sys.stdout.buffer)
    sys.stdout.buffer.flush()
    os._exit(0)  # the parent is waiting, and tearing modules down takes milliseconds


if __name__ == "__main__":
    main()
