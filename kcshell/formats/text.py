"""From bytes to text, for every format."""

from kcshell.errors import KcshellError


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig")
