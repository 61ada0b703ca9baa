"""The examples of the page on local models."""

import re

from tests.support.manual import example, in_shell


def test_the_three_ways_to_name_a_model(zot, llama, hub, tmp_path):
    llama.set("confirm_download = false")
    zot.env["HF_ENDPOINT"], hub.repository = hub.url, r"unsloth/Qwen3\.5-\dB-GGUF"
    (tmp_path / "models").mkdir()
    llama.model.rename(tmp_path / "models/mine.gguf")
    for line in example("docs/local-models.md", "zot --provider local").splitlines():
        assert in_shell(zot, line, "hello").stdout == "done\n"
    assert [re.sub(".*/models/", "", start["argv"][1]) for start in llama.starts] == [
        "unsloth/Qwen3.5-9B-GGUF/model-Q4_K_M.gguf",
        "unsloth/Qwen3.5-4B-GGUF/model-Q8_0.gguf",
        "mine.gguf",
    ]
