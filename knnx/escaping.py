"""Keep users' text from acting as terminal commands."""


def printable(text: str) -> str:
    """`text` with its control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
