import itertools

import pytest

from zot.voice import cues
from zot.voice.phrases import Phrases
from zot.voice.sentences import Sentences, sentences_of
from zot.voice.workers import FRAME, RATE


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("One. Two, e.g. 3.5! Three", ["One.", "Two, e.g. 3.5!", "Three"]),
        ("1. Run:\n   ```sh\n   ls. x\n   ```\n2. Done", ["Run:", "Done"]),
        ("Here:\n\n    a = 1. b\n\nThere", ["Here:", "There"]),
        ("1. Run:\n\n       make all\n\n    Wait.\n2. Done", ["Run:", "Wait.", "Done"]),
        ("- One\n  - Two\n\n    More.\n\n        ls -l\n\n  Back.\n\n      ls", ["One", "Two", "More.", "Back."]),
        ("# Use\n    make all\n> Note:\n>\n>     make it\n", ["Use", "Note:"]),
        ("See [the docs](https://a.test/x) or https://b.test/y.", ["See the docs or b.test."]),
        ("Edit `main.py` with `sed -i s/a. b/c/` now.", ["Edit main.py with now."]),
        ("| Name | Size |\n|---|---|\n| ab | 2 |", ["Name, Size", "ab, 2"]),
    ],
)
def test_markdown_is_said_the_same_however_it_arrives(text, said):
    stream = Sentences()
    assert [line for letter in text for line in stream.feed(letter)] + stream.finish() == sentences_of(text) == said


def test_a_sentence_is_ready_before_its_line_ends():
    assert Sentences().feed("It works. And") == ["It works."]


def test_cues_count_only_where_they_are_meant():
    assert cues.after("hey zot", "Okay, hey Zod, list the files.") == "list the files."
    assert cues.after("hey zot", "They got the files.") is None
    assert cues.is_only("goodbye", "Thanks, good bye!") and not cues.is_only("goodbye", "Write a goodbye.")


def test_a_phrase_whose_start_was_missed_is_dropped_whole():
    phrases = Phrases(250)
    phrases.miss(speech=True)
    frames = (b"tail", True), (b".", False), (b"next", True), (b".", False)
    assert [phrases.feed(*frame) for frame in frames] == [None, b"", None, b"next."]


def test_a_recording_ends_after_ten_minutes():
    phrases = Phrases(1_000)
    frames = next(n for n in itertools.count(1) if phrases.feed(b"a", speech=True))
    assert round(frames * FRAME / RATE) == 600


def test_a_sum_is_not_taken_for_markup():
    text = '2*3 and 2**3, if x<y and y>z.<br/> <a href="x">**4** more</a>'
    assert " ".join(sentences_of(text)) == "2 \u00d7 3 and 2 ^ 3, if x<y and y>z. 4 more"
