"""When two spellings are one name to the person who types them."""

from unicodedata import normalize


def composed(name: str) -> str:
    """The same whether an accent is part of its letter or follows it."""
    return normalize("NFC", name)


def folded(name: str) -> str:
    """The same in either case too. Stores keep it, and Unicode keeps it stable."""
    return composed(normalize("NFD", name).casefold())
