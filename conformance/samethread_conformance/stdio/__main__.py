"""The reference scheduler as an adapter."""

from samethread_conformance.reference import Reference
from samethread_conformance.stdio import serve

serve(Reference())
