"""When two spellings are one name to the person who types them."""

from unicodedata import normalize


def composed(name: str) -> str:
    """The same whether an accent is part of its letter or follows it."""
    return normalize("NFC", name)


def folded(name: str) -> str:
    """The same in any case, width or normal form. Stores keep it, and Unicode keeps it stable."""
    return normalize("NFKC", normalize("NFKD", name).casefold())
