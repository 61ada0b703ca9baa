"""Reads a bash command line into the simple commands that it holds. It runs nothing.

The reading must never be more harmless than the shell's own. So whatever makes a line do more than its commands'
words say is noted as `intricate`, and whatever could hide a command from this reader as `opaque`.
"""

import re
from typing import Literal

from attrs import define, field

from actors.values import frozen

MAX_DEPTH = 40
MAX_STEPS = 150_000  # five for a plain word; a here-document's plain text is free
MAX_NAME = 200  # characters of a word that may name a variable

_BLANKS = re.compile(r"(?:[ \t]+(?:\\\n)*)*(?:#[^\n]*)?")
_SEPARATOR = re.compile(r";;&?|;&|&&|\|[|&]?|[;&\n]")
_REDIRECT = re.compile(r"((?:\d+|\{\w+\})(?!&)|)(<<<|<<-?|[<>]&|<>|>[>|]|&>>?|[<>](?!\())")
_BARE = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_VARIABLE = re.compile(r"\$(?:[A-Za-z_]\w*|[\d@*#?$!-]|\{\w+\})", re.ASCII)
_ESCAPED = re.compile(r"\$'(?:[^'\\]|\\.)*+'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_SINGLE = re.compile(r"'([^']*)'")
_TEXT = {
    closer: re.compile(rf"[^\\$`{stops}]+") for closer, stops in {"": "", '"': '"', "}": "}\"'", ")": "()"}.items()
}
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\s=]*\])?\+?=", re.ASCII)
_SUBSCRIPT = re.compile(r"\w\[[^]]*(\$\(|`)")
_GLUE = ("!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac")
_CLAUSES = ("for", "select", "case", "[[", "function")
_OPENERS = ("!", "{", "if", "while", "until", *_CLAUSES)


@frozen
class Word:
    text: str  # without its quotes; what the shell would expand is left as written
    kind: Literal["literal", "glob", "unknown"] = "literal"


Simple = tuple[Word, ...]  # a program and its arguments


@define
class Script:
    commands: list[Simple] = field(factory=list)  # those in substitutions and loops too
    intricate: str = ""  # the first thing besides commands, pipes, lists and discarded output
    opaque: str = ""  # why `commands` may not be all

    def look_for_subscript(self, word: Word) -> None:
        """Wherever bash takes a name or a sum, it runs a substitution in a subscript, though that was quoted."""
        if _SUBSCRIPT.search(word.text[:MAX_NAME]):
            self.opaque = "a substitution in a subscript"


class _Lost(Exception):
    pass


def parse(text: str) -> Script:
    script = Script()
    try:
        _Reader(text, script, [MAX_STEPS]).sequence()
    except _Lost as lost:
        script.opaque = str(lost)
        script.intricate = script.intricate or script.opaque
    return script


def _leads_a_block(words: list[Word]) -> bool:
    """As in `time if a; then b; fi` and `coproc NAME { a; }`."""
    return len(words) < 4 and bool(re.fullmatch(r"time( -p)?( --)?|coproc( \w+)?", " ".join(w.text for w in words)))


class _Reader:
    def __init__(self, text: str, script: Script, steps: list[int], depth: int = 0) -> None:
        self._text, self._script, self._steps, self._depth = text, script, steps, depth
        self._at = 0
        self._documents: list[tuple[str, bool, bool]] = []  # to come: the end mark, whether it expands, and `<<-`

    def sequence(self, nested: bool = False) -> None:
        """Commands up to the end or, if `nested`, past the closing parenthesis."""
        self._descend(1)
        words: list[Word] = []
        clause = ""  # the keyword whose words are being read, as they are no command
        prefixed = sealed = False
        while True:
            self._take(_BLANKS)
            if self._at == len(self._text):
                if nested:
                    raise _Lost("an unclosed parenthesis")
                break
            if clause in ("[[", "in") and self._text[self._at] in "()<>&|\n" and not self._ahead("<(", ">("):
                clause = "" if clause == "in" and self._ahead(")") else clause
                self._at += 1
            elif redirect := self._take(_REDIRECT):
                self._redirect(*redirect.groups())
                prefixed = True
                sealed |= redirect[2].startswith("&")  # to dash, what follows `&>` is another command
            elif separator := self._take(_SEPARATOR):
                self._add(words)
                words, prefixed, sealed = [], False, False
                clause = "in" if separator[0].startswith((";;", ";&")) else ""
                if clause:
                    self._note("a case statement")
                if separator[0] == "\n":
                    self._read_documents()
            elif self._ahead(")"):
                if not nested:
                    raise _Lost("a stray parenthesis")
                self._at += 1
                break
            elif self._ahead("(("):
                self._arithmetic()
                clause = "" if clause == "for" else clause  # the body of `for ((…))` may follow at once
            elif self._skip("("):
                if words:
                    self._note("" if _leads_a_block(words) else "a function")
                    self._add(words)
                    words = []
                self.sequence(nested=True)
            else:
                if sealed:
                    self._note("words after a redirection")
                prefixed |= not (words or clause) and bool(ASSIGNMENT.match(self._text, self._at))
                clause = self._place(words, clause, prefixed)
        self._add(words)
        self._descend(-1)

    def _place(self, words: list[Word], clause: str, prefixed: bool) -> str:
        """Read a word, which may be a keyword unless `prefixed`, and return the clause that holds after it."""
        start, word = self._at, self._word()
        raw = self._text[start : self._at]
        if ASSIGNMENT.match(raw) and raw.endswith("=") and self._skip("("):
            self._array()
        if clause or (not words and ASSIGNMENT.match(raw)):
            self._script.look_for_subscript(word)
        if clause:
            ends = {("case", "in"): "in", ("in", "esac"): "", ("[[", "]]"): "", ("for", "do"): ""}
            return "" if clause == "function" else ends.get((clause, raw), clause)
        if raw in (*_OPENERS, "time", "coproc") and not prefixed and _leads_a_block(words):
            self._add(words)
            words.clear()
        if words:
            words.append(word)
        elif ASSIGNMENT.match(raw):
            self._note("an assignment")
        elif re.match(r"\w+\[", raw):  # bash reads on to the closing bracket, over blanks and separators
            raise _Lost("a subscript")
        elif prefixed or raw not in (*_GLUE, *_CLAUSES):
            words.append(word)
        elif raw in _CLAUSES:
            self._note(f"`{raw}`")
            return raw.replace("select", "for")
        return ""

    def _array(self) -> None:
        self._note("an assignment")
        while self._take(_BLANKS) and not self._skip(")"):
            if not self._skip("\n"):
                self._script.look_for_subscript(self._word())
        if self._text[self._at : self._at + 1] not in " \t\n;&|)<>":  # bash takes all of `x=(a)b` for one word
            raise _Lost("a syntax error")

    def _redirect(self, source: str, operator: str) -> None:
        self._take(_BLANKS)
        start, target = self._at, self._word()
        if operator in ("<<", "<<-"):
            expands = self._text[start : self._at] == target.text
            self._documents.append((target.text, expands, operator == "<<-"))
            self._note("a here-document")
        harmless = ("1", "2", "-") if operator == ">&" else ("/dev/null",)
        if source not in ("", "0", "1", "2") or target.text not in harmless:
            self._note("a redirection")

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for mark, expands, indented in documents:
            end = re.compile(("^\t*" if indented else "^") + re.escape(mark) + r"$\n?", re.MULTILINE)
            found = end.search(self._text, self._at)
            stop, after = found.span() if found else (len(self._text), len(self._text))
            if expands:
                self._within(self._text[self._at : stop])._quoted("")
            self._at = after

    def _word(self) -> Word:
        parts, bare, known, start = [], "", True, self._at
        while True:
            here = self._at
            if plain := self._take(_BARE):
                parts.append(plain[0])
                bare += plain[0]
            elif self._ahead("'"):
                parts.append(self._need(_SINGLE, "an unclosed quote")[1])
            elif self._skip('"'):
                quoted = self._quoted('"')
                parts.append(quoted.text)
                known &= quoted.kind == "literal"
            elif self._ahead("\\"):
                if self._ahead("\\\n"):
                    raise _Lost("a word that is broken over two lines")
                parts.append(self._text[here + 1 : here + 2] or "\\")
                self._at = min(here + 2, len(self._text))
            elif self._ahead("$", "`", "<(", ">("):
                known &= not self._expansion(quoted=False)
                parts.append(self._text[here : self._at])
            else:
                break
        if self._at == start:
            raise _Lost("a syntax error")
        if not known or re.search(r",|\.\.", bare.partition("{")[2].rpartition("}")[0]):
            return Word("".join(parts), "unknown")
        is_glob = "*" in bare or "?" in bare or "]" in bare.partition("[")[2]
        return Word("".join(parts), "glob" if is_glob else "literal")

    def _quoted(self, closer: str) -> Word:
        """Text in which only expansions count, up to and past `closer`."""
        self._descend(1)
        parts, known = [], True
        while not (self._skip(closer) if closer else self._at == len(self._text)):
            here = self._at
            if plain := self._take(_TEXT[closer]):
                parts.append(plain[0])
            elif self._ahead("\\"):
                escaped = self._text[here + 1 : here + 2]
                parts.append("" if escaped == "\n" else escaped if escaped in '$`"\\' else f"\\{escaped}")
                self._at = min(here + 2, len(self._text))
            elif self._ahead("$", "`"):
                known &= not self._expansion(quoted=True)
                parts.append(self._text[here : self._at])
            elif self._skip("("):
                self._quoted(")")
            elif self._skip('"'):
                self._quoted('"')
            else:  # in `${…}`, whether single quotes protect anything depends on where that stands
                self._within(self._need(_SINGLE, "an unclosed quote")[1])._quoted("")
        self._descend(-1)
        return Word("".join(parts), "literal" if known else "unknown")

    def _expansion(self, quoted: bool) -> bool:
        """Read one, or else a dollar sign that stands for itself."""
        if self._take(_VARIABLE):
            return True
        if self._ahead("$\\\n"):
            raise _Lost("a word that is broken over two lines")
        if self._ahead("$(("):
            self._at += 1
            self._arithmetic()
        elif self._skip("$(") or self._skip("<(") or self._skip(">("):
            self._note("a substitution")
            self.sequence(nested=True)
        elif self._ahead("`"):
            self._note("a substitution")
            self._within(re.sub(r"\\([$`\\])", r"\1", self._need(_BACKTICKS, "an unclosed backtick")[1])).sequence()
        elif self._skip("${"):
            self._note("an expansion")
            self._quoted("}")
        elif self._ahead("$'") and not quoted:
            if "\\'" in self._need(_ESCAPED, "an unclosed quote")[0]:  # dash ends the quote there
                self._note("an escaped quote")
        else:
            self._at += 1
            if self._ahead("[", "~", "=", "^", "+"):  # old arithmetic, and zsh's ways to evaluate a variable
                self._note("an expansion")
                return True
            return self._ahead('"') and not quoted
        return True

    def _arithmetic(self) -> None:
        self._note("arithmetic")
        self._at += 2
        self._quoted(")")
        if not self._skip(")"):
            raise _Lost("parentheses that may or may not be arithmetic")

    def _add(self, words: list[Word]) -> None:
        if words:
            self._script.commands.append(tuple(words))

    def _note(self, what: str) -> None:
        self._script.intricate = self._script.intricate or what

    def _within(self, text: str) -> _Reader:
        return _Reader(text, self._script, self._steps, self._depth)

    def _descend(self, by: int) -> None:
        self._depth += by
        if self._depth > MAX_DEPTH:
            raise _Lost("nesting that is too deep")

    def _ahead(self, *texts: str) -> bool:
        return self._text.startswith(texts, self._at)

    def _skip(self, text: str) -> bool:
        if found := self._ahead(text):
            self._at += len(text)
        return found

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._steps[0] -= 1
        if self._steps[0] < 0:
            raise _Lost("too many words")
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _need(self, pattern: re.Pattern[str], otherwise: str) -> re.Match[str]:
        if found := self._take(pattern):
            return found
        raise _Lost(otherwise)
