"""Answers each recording with its text, by Whisper."""

# mypy: disable-error-code="import-not-found,import-untyped"

import base64
import io

import av
import numpy
from faster_whisper import WhisperModel

from zot.voice.workers import MAX_SECONDS, RATE, Messages, Tell, Trouble, serve

FORMATS = "wav,ogg,matroska,mov,mp3,flac,aac"  # FFmpeg also knows playlists, which would have it open what they name


def decode(recording: bytes) -> bytearray:
    """It stops once past `MAX_SECONDS`, as a small file can hold hours."""
    samples, resampler = bytearray(), av.AudioResampler("s16", "mono", RATE)
    with av.open(io.BytesIO(recording), "r", options={"format_whitelist": FORMATS}) as file:
        for frame in file.decode(audio=0):
            samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(frame))
            if len(samples) > 2 * RATE * MAX_SECONDS:
                raise Trouble(f"the recording is longer than {MAX_SECONDS // 60} minutes")
    return samples


def work(messages: Messages, tell: Tell, model: str, language: str, hint: str) -> None:
    whisper = WhisperModel(model, device="cpu", compute_type="int8")
    if language and language not in (known := whisper.supported_languages):
        raise Trouble(f"under [voice], language must be one that this model knows: {', '.join(sorted(known))}")
    tell(ready=True)
    for message in messages:
        try:
            samples = numpy.frombuffer(decode(base64.b64decode(message["recording"])), "int16")
        except av.FFmpegError, IndexError, ValueError:
            tell(refused="that is not a recording in WAV, Ogg, WebM, MP4, MP3, FLAC or AAC")
        except Trouble as trouble:
            tell(refused=str(trouble))
        else:
            segments, _ = whisper.transcribe(
                samples.astype("float32") / 32_768,
                language=language or None,
                hotwords=hint or None,
                vad_filter=True,  # Whisper makes up words for silence
                condition_on_previous_text=False,  # or one slip can repeat to the end
            )
            tell(text="".join(segment.text for segment in segments).strip())


if __name__ == "__main__":
    serve(work)
