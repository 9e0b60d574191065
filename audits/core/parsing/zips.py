"""Opens an uploaded zip in memory."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from audits.core.parsing.types import InputError


@contextmanager
def open_zip(name: str, data: bytes) -> Iterator[zipfile.ZipFile]:
    """Damage, which may show only once a member is read, raises InputError."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, NotImplementedError):
        raise InputError("the zip is damaged, or is not a zip", file=name) from None


def require_plain(name: str, member: zipfile.ZipInfo) -> None:
    """Only these two methods can be unpacked a bounded piece at a time."""
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("the zip is encrypted or unusually compressed; make a plain zip", file=name)
