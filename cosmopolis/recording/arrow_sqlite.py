"""Connect to a SQLite file through Arrow's ADBC driver."""

import ctypes
from importlib.resources import files

from adbc_driver_manager import AdbcConnection, AdbcDatabase
from adbc_driver_manager.dbapi import Connection

# The driver manager cannot load a driver from a non-ASCII path on Windows, so it is given the entry point instead.
# The wheel uses this file name on every platform.
_DRIVER = ctypes.CDLL(str(files("adbc_driver_sqlite") / "libadbc_driver_sqlite.so"))
_INIT_FUNCTION_ADDRESS = ctypes.cast(_DRIVER.AdbcDriverSqliteInit, ctypes.c_void_p).value


def connect_arrow(path: str) -> Connection:
    """Return a DB-API connection to the database at `path`, whose cursors fetch Arrow tables."""
    database = AdbcDatabase(init_func=_INIT_FUNCTION_ADDRESS, uri=path)
    return Connection(database, AdbcConnection(database))
