"""Turns Markdown, as it streams in, into sentences to say. Code and markup are left out."""

import html
import re

LONGEST = 400  # characters, at which a sentence with no end is cut
_LEAD = r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[[ xX]\] )?|#{1,6}[ \t]+)?"  # quotes, list marks and headings
_FENCE = re.compile(_LEAD + r"(`{3,}(?!.*`)|~{3,})(.*)")
_ITEM = re.compile(r" *(?:[-*+]|\d{1,9}[.)]) {1,4}")
_CODE = r"(?P<ticks>`+)(?P<code>.*?)(?:(?P=ticks)|$)"
_LINK = r"!?\[(?P<label>[^][]*)\]\((?:[^()]|\([^()]*\))*\)?"
_TAG = r"</?[a-zA-Z][\w-]*(?:\s[^<>=]*=[^<>]*| ?/)?>"  # but not x<y and y>z
_END = re.compile(
    rf"{_CODE}|{_LINK}|(?P<end>(?<!\b[a-z]\.[a-z])(?<!\bvs|\b[MD]r)[.!?][*_\")”]*\s(?=\S)|[。\uff01\uff1f])"
)
_INLINE = re.compile(rf"{_CODE}|{_LINK}|<?https?://(?P<host>[\w.-]*\w)(?:[^\s>]*[\w/])?>?|{_TAG}")
_NAME = re.compile(r"[\w./-]{1,40}(?=(\(\))?$)")


def sentences_of(text: str) -> list[str]:
    sentences = Sentences()
    return sentences.feed(text) + sentences.finish()


class Sentences:
    def __init__(self) -> None:
        self._rest = ""  # of the line, not yet said
        self._skip: bool | None = None  # whether the line is code; None until enough of it is here to tell
        self._fence = ""
        self._margins: list[int] = []  # the columns at which the text of the open list items starts
        self._in_paragraph = False

    def feed(self, delta: str) -> list[str]:
        found: list[str] = []
        for piece in re.findall(r"\n|[^\r\n]{1,100}", delta):
            self._rest += piece.strip("\n")
            found += self._take(ended=piece == "\n")
        return [said for text in found if (said := _spoken(text))]

    def finish(self) -> list[str]:
        return self.feed("\n")

    def _take(self, ended: bool) -> list[str]:
        if self._skip is None:
            undecided = _FENCE.match(self._rest) or not re.search(r"[^\W\d]\w", self._rest)
            if undecided and not ended and len(self._rest) < LONGEST:
                return []
            self._skip = self._is_code(self._rest)
            self._rest = re.sub(f"^{_LEAD}", "", self._rest)
        text, found = "" if self._skip else self._rest, list[str]()
        while cut := _first_sentence(text):
            found, text = [*found, text[:cut]], text[cut:]
        self._rest, self._skip = ("", None) if ended else (text, self._skip)
        return [*found, text] if ended else found

    def _is_code(self, line: str) -> bool:
        fence = _FENCE.match(line)
        if self._fence:
            if fence and fence[1].startswith(self._fence) and not fence[2].strip():
                self._fence = ""
            return True
        line = re.sub(r"^( {0,3}> ?)+", "", line).expandtabs(4)
        code = bool(line.strip()) and (self._is_indented_code(line) or bool(fence))
        self._fence = fence[1] if fence else ""
        self._in_paragraph = bool(line.strip()) and not code and not re.match(r" *#+ ", line)
        return code

    def _is_indented_code(self, line: str) -> bool:
        """Four columns past the margin of the list item that it is in, as CommonMark has it."""
        indent, item = len(line) - len(line.lstrip(" ")), _ITEM.match(line)
        if item or line.startswith("#") or not self._in_paragraph:  # a paragraph may go on at any column
            self._margins = [margin for margin in self._margins if margin <= indent]
        if indent >= max(self._margins, default=0) + 4:
            return not self._in_paragraph
        if item:
            self._margins.append(item.end())
        return False


def _first_sentence(text: str) -> int:
    """Its length, or 0 if its end is still to come."""
    end = next((found.end() for found in _END.finditer(text) if found["end"]), 0)
    return end or (len(text) > LONGEST and (text.rfind(" ", 0, LONGEST) + 1 or LONGEST))


def _spoken(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        name = _NAME.match((found["code"] or "").strip())
        return name[0] if name else _INLINE.sub(plain, found["label"] or "") or found["host"] or ""

    text = html.unescape(_INLINE.sub(plain, text)).strip().strip("|")
    text = re.sub(r"(?<=\d) ?(\*\*?) ?(?=\d)", lambda sign: " \u00d7 " if sign[1] == "*" else " ^ ", text)  # not 23
    text = re.sub(r"[*`\\]|~~|[\U0001f000-\U0001faff\u2600-\u27bf\ufe0f]", "", re.sub(r"\s*\|", ",", text))
    text = re.sub(r"[\s_\[\]\x00-\x1f]+", " ", text).strip()  # Piper would take [[this]] for phonemes
    return text if any(map(str.isalnum, text)) else ""
