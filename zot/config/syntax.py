"""From the text of a settings file to its values, or to a message that says how to mend it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from actors.failures import Failure

MAX_STUDIED = 1_000  # characters of a line; the patterns below could take minutes over a far longer one
_LONG_KEY = r"""(?m)^[ \t\[]*+(?:[\w"'-]++[ \t]*\.[ \t]*){32}"""
_SLIPS = {  # what a line that does not parse may look like
    "\r": "save the file with LF or CRLF at the ends of its lines",
    "^```": "delete this line, which belongs to the page that the text was copied from",
    r"[\u201c\u201d\u2018\u2019]": 'use straight quotes, like "this"',
    r"[\xa0\u200b\u3000\ufeff]": "it holds an invisible character; type it again",
    r'"[^"]*\\[^"\\]': "a backslash starts an escape in double quotes; use single quotes, like 'C:\\path'",
    r"^\s*(//|;)": "a comment starts with #",
    r"^\s*\[.*[ /:].*\]": 'put quotes around a name that has more than letters, digits, - and _, like [models."a/b"]',
    r"^\s*[\w.\"-]+\s*:": "write key = value, with an equals sign",
    r"=\s*(?!true|false)(?i:true|false|yes|no)\s*(#|$)": "write true or false, in lower case",
    r"=\s*(#|$)": "give it a value, or put # before it",
    r"=\s*\d{1,3}(,\d{3})+\s*(#|$)": "write the number without commas",
    r"""=\s*("[^"]*|'[^']*)$""": 'close the quotes; text of several lines goes between """ and """',
    r"""=\s*[^\s"'\[{]""": "put text in quotes",
}


def parse(text: str, path: Path) -> dict[str, Any]:
    try:
        if re.search(_LONG_KEY, text):  # over which the parser would take minutes
            raise RecursionError
        return tomllib.loads(text)
    except RecursionError:
        raise Failure(f"{path}: its lists or tables are nested too deeply") from None
    except ValueError as error:
        raise Failure(_explain(str(error), text, path)) from None


def _explain(error: str, text: str, path: Path) -> str:
    """The line is not quoted, as it may hold a secret."""
    what, _, where = error.partition(" (at ")
    lines = text.split("\n")
    number = int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(lines)
    line = lines[number - 1].strip("\r")
    if "\0" in text:
        fix = "save the file as UTF-8"
    elif re.match("Cannot (overwrite|declare|redefine)|Duplicate", what):
        what, first = "it is given twice", [other.strip() for other in lines].index(line.strip()) + 1
        fix = f"move its keys under line {first}" if first < number and line.startswith("[") else "keep only one"
    else:
        slips = _SLIPS if len(line) <= MAX_STUDIED else {"\r": _SLIPS["\r"]}
        fix = next((fix for slip, fix in slips.items() if re.search(slip, line)), "mend it with `zot config edit`")
    key = re.match(r"\s*+(?:([\w.-]{1,200}+)\s*[=:]|(\[[^]]{1,60}\]+))", line)
    subject = f", {key[1] or key[2]}" if key else ""
    return f"{path}, line {number}{subject}: {what[:1].lower()}{what[1:]}; {fix}"
