"""The JSON files in zot's home, as people edit them."""

import pytest

from actors.failures import Failure
from zot.config.saved import MAX_BYTES, read_object


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ('{"a": "secret",\n}', "no comma"),
        ('{\n  // mine\n  "a": 1}', "line 2, column 3: .*no comments"),
        ("[]", "must hold an object"),
        ('{"a": "é"}'.encode("cp1252"), "save it as UTF-8"),
        pytest.param("[" * 100_000, "too deep", id="deep"),
    ],
)
def test_a_slip_is_named_and_nothing_of_the_file_is_quoted(tmp_path, data, words):
    (path := tmp_path / "auth.json").write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(Failure, match=f"auth.json is not valid JSON: .*{words}") as raised:
        read_object(path)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("text", "value"), [('{"a": "é"}\r\n', {"a": "é"}), ("\r\n", {})])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding, text, value):
    (path := tmp_path / "config.json").write_bytes(text.encode(encoding))
    assert read_object(path) == value


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "models.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(Failure, match="larger than 16 MiB"):
        read_object(path)
