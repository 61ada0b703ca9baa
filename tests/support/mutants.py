"""Sound JSON messages with a few parts dropped or swapped for something else, as a faulty peer might send them."""

import copy
import json

ODD = (
    *(None, True, False, 0, -1, 1.5, 2**70, 10**400, float("nan"), float("inf")),
    *("", " ", "x", "0", "-1", "../x", "a\nb", "\0", "\ud800", "é漢🙂", "x" * 300, "${A}", "http://[", "file://[/"),
    *([], [None], [[]], [{}], ["x", 1], {}, {"": None}, {"type": []}, {"name": {}}, json.loads("[" * 150 + "]" * 150)),
)


def mutant(value, random):
    root = [copy.deepcopy(value)]
    for _ in range(random.choice((1, 1, 2, 3))):
        places = list(_places(root))
        holder, key = random.choice(places)
        if holder is not root and random.random() < 0.15:
            del holder[key]
        else:
            other, its_key = random.choice(places)
            holder[key] = copy.deepcopy(random.choice(ODD) if random.random() < 0.85 else other[its_key])
    return root[0]


def _places(value, depth=12):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list) and depth:
            yield from _places(value[key], depth - 1)
