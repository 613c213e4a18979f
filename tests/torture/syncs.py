"""Makes SQLite's syncs fail on request, after the writes before them have reached the file."""

import _sqlite3
import ctypes
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, c_int, c_void_p
from sqlite3 import SQLITE_IOERR_FSYNC
from threading import Event

_Open = CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(c_void_p), c_int, c_void_p)
_Sync = CFUNCTYPE(c_int, c_void_p, c_int)
# In words of 64 bits: where `sqlite3_vfs` has xOpen, and `sqlite3_io_methods` xSync and its end.
_OPEN, _SYNC, _METHODS = 5, 5, 19
_in_use = []
"""An open file points at these for as long as it lives."""


@contextmanager
def switch():
    """While the event is set, every sync fails, of the files that were opened in the block."""
    failing, find = Event(), ctypes.CDLL(_sqlite3.__file__).sqlite3_vfs_find
    find.restype = POINTER(c_void_p)
    vfs = find(None)
    real_open = vfs[_OPEN]

    @_Open
    def open_file(this, name, file, flags, out):
        status = _Open(real_open)(this, name, file, flags, out)
        if status == 0:
            methods = (c_void_p * _METHODS)(*ctypes.cast(file[0], POINTER(c_void_p))[:_METHODS])
            real_sync = _Sync(methods[_SYNC])
            sync = _Sync(lambda *how: SQLITE_IOERR_FSYNC if failing.is_set() else real_sync(*how))
            methods[_SYNC], file[0] = ctypes.cast(sync, c_void_p), ctypes.addressof(methods)
            _in_use.append((methods, sync))
        return status

    vfs[_OPEN] = ctypes.cast(open_file, c_void_p)
    try:
        yield failing
    finally:
        vfs[_OPEN] = real_open
