"""Text from headers and file names, on its way to a terminal."""


def printable(value: object) -> str:
    """With nothing that could drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))
