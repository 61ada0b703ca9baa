"""Seeded damage to sound JSON, which reaches deeper into a reader than random bytes do."""

import json
import os

ROUNDS = int(os.environ.get("ZOT_TEST_ROUNDS", "1"))  # a long campaign multiplies each test's cases by this
ODD = [
    None,
    True,
    False,
    0,
    -1,
    2**70,
    1e308,
    -0.5,
    float("nan"),
    "",
    " ",
    "x",
    "\ud800",
    "\0\x1b[2J",
    "漢" * 300,
    [],
    {},
]


def mutated(value, dice):
    """`value` with one of its parts dropped, doubled, wrapped or replaced."""
    if isinstance(value, dict | list) and value and dice.random() < 0.88:
        value = value.copy()
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if dice.random() < 0.1:
            del value[key]
        elif isinstance(value, list) and dice.random() < 0.1:
            value.insert(key, value[key])
        else:
            value[key] = mutated(value[key], dice)
        return value
    return dice.choice([*ODD, [value], {"text": value}])


def damaged_line(value, dice):
    """One line, without its end, that was meant to hold `value`."""
    line = json.dumps(mutated(value, dice), separators=(",", ":")).encode()
    at = dice.randrange(len(line))
    if dice.random() < 0.85:
        return line
    return dice.choice([line[:at], line[at:], line[:at] + b"\xff\0" + line[at:], b"[" * 5_000 + line, line + line])
