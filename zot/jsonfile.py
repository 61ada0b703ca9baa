"""From a JSON file that a person wrote to its object, or to a message that says how to mend it."""

import json
import re
from typing import Any

from zot.text import decode

_SLIPS = {  # what may stand where the parser has stopped
    r"//|/\*|#": "JSON allows no comments",
    r"```": "delete this line, which belongs to the page that the text was copied from",
    r",\s*[}\]]": "JSON allows no comma before a closing bracket",
    r"['\u201c\u201d\u2018\u2019]": 'use straight double quotes, like "this"',
    r"[\xa0\u200b\u3000\ufeff]": "there is an invisible character; type it again",
    r"\\": "write each backslash twice",
    r"\Z": "the file ends too soon",
}


def parse_object(data: bytes) -> dict[str, Any]:
    """Raises `ValueError`, with words to follow the file's name. An empty file holds an empty object."""
    try:
        values = json.loads(text) if (text := decode(data)).strip() else {}
    except json.JSONDecodeError as error:
        fix = next((fix for slip, fix in _SLIPS.items() if re.compile(slip).match(text, error.pos)), error.msg)
        raise ValueError(f"line {error.lineno}, column {error.colno}: {fix}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(values, dict):
        raise ValueError("it must hold an object")
    return values
