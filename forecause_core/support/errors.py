"""The one error that users are meant to see."""

from collections.abc import Collection


class ForecauseError(ValueError):
    """Bad input or a refused request. The message names the cause and the remedy."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ForecauseError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
