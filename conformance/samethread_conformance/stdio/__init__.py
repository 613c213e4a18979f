"""The `Subject` interface as JSON lines on an adapter's standard input and output."""

from samethread_conformance.stdio.client import StdioSubject
from samethread_conformance.stdio.server import serve

__all__ = ["StdioSubject", "serve"]
