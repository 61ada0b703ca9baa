"""The tables `[voice]` and `[tts]`. Only the user's own file can set them."""

from collections.abc import Callable
from typing import Any

from attrs import Attribute, field, frozen

from zot.config.settings import Settings


def _within(least: float, most: float) -> Callable[[object, Attribute[Any], float], None]:
    def check(_: object, attribute: Attribute[Any], value: float) -> None:
        if not least <= value <= most:
            raise ValueError(f"{attribute.name} must be from {least:g} to {most:g}")

    return check


def _sayable(_: object, attribute: Attribute[str], value: str) -> None:
    if value and not any(map(str.isalnum, value)):
        raise ValueError(f"{attribute.name} must have a word to say")


@frozen
class Hearing:
    model: str = "base"
    language: str = ""
    silence_ms: int = field(default=1_000, validator=_within(250, 30_000))
    wake_word: str = field(default="", validator=_sayable)
    stop_word: str = field(default="", validator=_sayable)
    device: str = ""


@frozen
class Speaking:
    model: str = "en_US-ljspeech-medium"
    speed: float = field(default=1.0, validator=_within(0.25, 4))
    safety_delay_ms: int = field(default=500, validator=_within(0, 60_000))
    device: str = ""


def hearing_in(settings: Settings) -> Hearing:
    return settings.user.get("voice", Hearing) or Hearing()


def speaking_in(settings: Settings) -> Speaking:
    return settings.user.get("tts", Speaking) or Speaking()
