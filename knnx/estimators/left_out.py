"""Attributes of another library's class that its stand-in does not have."""

from typing import NoReturn


class LeftOut:
    """A class attribute that is refused by name, with advice. `hasattr` is false for it."""

    def __init__(self, advice: str) -> None:
        self.advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(f"knnx's {owner.__name__} has no {self.name}. {self.advice}")
