"""Takes typed values out of parsed JSON."""

_NAMES = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "an object"}


def get[T](source: object, key: str, default: T) -> T:
    """The value under `key`, which must have the type of `default`, or `ValueError`. Null counts as absent."""
    if not isinstance(source, dict):
        raise ValueError("expected an object")
    value = source.get(key)
    if value is None:
        return default
    if not isinstance(value, type(default)):
        raise ValueError(f"{key} must be {_NAMES[type(default)]}")
    return value


def text_at(value: object, *keys: str) -> str:
    """The string at the end of `keys`, or an empty one if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value.strip() if isinstance(value, str) else ""
