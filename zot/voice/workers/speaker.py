"""Has Piper say the lines of one speech, up to an empty one: on the loudspeaker, or else into an answer.

Piper is under the GPL, so it is run and never imported. Its output has no marks, so only its exit tells that all is
said: hence a process for each speech.
"""

import base64
import itertools
import json
import os
import queue
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zot.system import python
from zot.voice.workers import Messages, Tell, Trouble, serve, sound, wav

BLOCK = 2_048  # bytes
AHEAD = 1_000  # blocks, some 45 seconds, so that the next sentence is made while this one plays
PAUSE = 0.2  # seconds between sentences


def synthesise(messages: Messages, model: str, length: float) -> Iterator[bytes]:
    def feed() -> None:
        assert piper.stdin
        with suppress(OSError), piper.stdin:  # its exit status tells why
            for message in itertools.takewhile(lambda message: message["line"], messages):
                piper.stdin.write(message["line"].encode(errors="replace") + b"\n")
                piper.stdin.flush()

    def collect() -> None:
        assert piper.stdout
        odd = b""
        while block := os.read(piper.stdout.fileno(), BLOCK):
            whole = len(block := odd + block) // 2 * 2
            odd = block[whole:]
            blocks.put(block[:whole])
        blocks.put(None)

    options = ["--model", model, "--output-raw", f"--length-scale={length}", f"--sentence-silence={PAUSE}"]
    pipe, blocks = subprocess.PIPE, queue.Queue[bytes | None](AHEAD)
    piper = subprocess.Popen(python("-X", "utf8", "-m", "piper", *options), stdin=pipe, stdout=pipe)
    for task in (feed, collect):
        threading.Thread(target=task, daemon=True).start()
    yield from iter(blocks.get, None)
    if status := piper.wait():
        os._exit(status)  # with Piper's own words last in the log


def work(messages: Messages, tell: Tell, model: str, speed: float, device: str | None) -> None:
    try:
        about = json.loads(Path(f"{model}.json").read_bytes())
        rate, length = about["audio"]["sample_rate"], about.get("inference", {}).get("length_scale", 1) / speed
    except ValueError, LookupError, TypeError:
        raise Trouble(f"{model}.json does not describe a Piper voice") from None
    speech = synthesise(messages, model, length)
    if device is None:
        return tell(wav=base64.b64encode(wav(b"".join(speech), rate)).decode())
    with sound("loudspeaker") as devices:
        devices.check_output_settings(device or None, channels=1, dtype="int16", samplerate=rate)
        tell(ready=True)
        if (first := next(speech, None)) is not None:  # an open stream would keep the device from sleeping
            with devices.RawOutputStream(rate, device=device or None, channels=1, dtype="int16") as stream:
                for block in itertools.chain([first], speech):
                    stream.write(block)
    return tell(done=True)


if __name__ == "__main__":
    serve(work)
