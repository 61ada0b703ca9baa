"""A tool call as a compact block: a header, and as much of its output as is worth a glance."""

import re
from pathlib import Path

from actors.messages import ToolCall, ToolResult
from zot.display import meant, plural, subject
from zot.frontends.tui.text import diff
from zot.frontends.tui.text.lines import Line, cells, clip, hang, single, styled, wrap

HEADER_ROWS, OUTPUT_ROWS, DIFF_ROWS = 3, 5, 24
OWN, OWN_ROWS = ("!", "!!"), 100  # the user's own commands, which they run to see the output
GUTTER = ("rule", "  │ ")
_COLOR = re.compile(r"\x1b\[[0-9;]*[mK]")
_QUIET = ("read", "skill")  # their output is for the model


def header(call: ToolCall, dot: str, width: int, cwd: Path, most: int | None = HEADER_ROWS) -> list[Line]:
    about = subject(call := meant(call))
    if about == call.arguments.get("path"):
        about = about.removeprefix(f"{cwd}/")
    name = single(call.name) + " "
    shown = about if most is None else about[: most * width * 2]
    lines = wrap(styled(shown.strip("\n")), max(width - 2 - cells(name), width // 2))
    if most is not None and len(lines) > most:
        lines = [*lines[: most - 1], [*lines[most - 1], ("muted", " …")]]
    return hang((dot, "● "), hang(("bold", name), lines))


def running(call: ToolCall, output: str, started: bool, width: int, cwd: Path) -> list[Line]:
    latest = [clip(line, width - 4) for line in _output(output.rstrip())[-OUTPUT_ROWS:]]
    return header(call, "accent" if started else "muted", width, cwd) + hang(GUTTER, latest, GUTTER)


def finished(call: ToolCall, result: ToolResult, width: int, cwd: Path, unfold_key: str | None) -> list[Line]:
    """With no `unfold_key`, nothing is folded."""
    head = header(call, "error" if result.is_error else "success", width, cwd, HEADER_ROWS if unfold_key else None)
    shell = call.name in ("bash", *OWN)
    text = result.text.removesuffix("[exit 0]" * shell).rstrip()
    if result.file and result.file.diff:
        head[-1] += diff.tally(result.file.diff)
        change = result.file.diff
        body = _folded_diff(change, width - 2, unfold_key) if unfold_key else diff.render(change, width - 2)
        return head + hang(("", "  "), body)
    if not unfold_key:
        return head + hang(GUTTER, wrap(_output(text), width - 4, breaks="anywhere"), GUTTER)
    if call.name in _QUIET and not result.is_error:
        about = plural(text.count("\n") + 1, "line") if len(result.content) == 1 else single(text)
        head[-1].append(("muted", f" · {about}"))
        return head
    rows = OWN_ROWS if call.name in OWN else OUTPUT_ROWS
    return head + hang(GUTTER, _folded(text, rows, shell, width - 4, unfold_key), GUTTER)


def _folded(text: str, rows: int, from_end: bool, width: int, unfold_key: str) -> list[Line]:
    """A command tells most at its end, and other tools at their start."""
    texts = re.split(r"\r\n?|\n", text)
    if len(texts) <= rows + 1 and len(text) <= (rows + 1) * width:
        return wrap(_output(text), width)
    kept = texts[-rows:] if from_end else texts[:rows]
    lines = [clip(line, width) for line in _output("\n".join(each[: 4 * width] for each in kept))]
    more = _more(len(texts) - len(kept), unfold_key)
    return [more, *lines] if from_end else [*lines, more]


def _folded_diff(change: str, width: int, unfold_key: str) -> list[Line]:
    """Only its start is laid out, as it may be a whole file."""
    texts = change.rstrip("\n").split("\n")
    kept = [text[: 2 * DIFF_ROWS * width] for text in texts[: 2 * DIFF_ROWS]]
    lines = diff.render("\n".join(kept), width)
    hidden = len(lines) - DIFF_ROWS + len(texts) - len(kept)
    return lines if hidden <= 1 else [*lines[:DIFF_ROWS], _more(hidden, unfold_key)]


def _more(hidden: int, key: str) -> Line:
    return [("muted", f"… {plural(hidden, 'more line') if hidden else 'more'} ({key})")]


def _output(text: str) -> list[Line]:
    """Colours are dropped, and a progress bar's every state gets a line. Other controls are spelled out."""
    return styled(re.sub("\r+\n?", "\n", _COLOR.sub("", text)).expandtabs(), "muted") if text else []
