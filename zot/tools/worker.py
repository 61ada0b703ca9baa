"""The far side of `offload`: calls one function for the parent process, and exits."""

import importlib
import pickle
import sys


def main() -> None:
    module, name, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = True, getattr(importlib.import_module(module), name)(*arguments)
    except (ValueError, OSError) as error:
        outcome = False, str(error)
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    main()
