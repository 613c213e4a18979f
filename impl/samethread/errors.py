"""What the library raises. Each message is written for the user, and nothing has been changed."""


class Error(Exception):
    """The base of the errors below."""


class Invalid(Error, ValueError):
    """The input is malformed, or past a limit."""


class NotFound(Error, LookupError):
    """No task or run has this id, or the name does not pick out one task."""


class Refused(Error):
    """The request is well formed, but not allowed now."""


class AlreadyServing(Refused):
    """Another service has the store."""


class StoreError(Error):
    """The store could not be opened, read or written."""


class Damaged(StoreError):
    """The file is not a whole store that this release reads. Trying again does not help."""
