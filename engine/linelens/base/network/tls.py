"""TLS towards a broker. Its certificate and host name are always checked."""

import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.base.named_files import file_stamp


@dataclass(frozen=True)
class Tls:
    ca_file: str | PathLike[str] | None = None
    """With none, the system's authorities are trusted."""
    cert_file: str | PathLike[str] | None = None
    key_file: str | PathLike[str] | None = None
    key_password: str | None = field(default=None, repr=False)

    def context(self) -> ssl.SSLContext:
        """Of the files as they are now, so that a renewed certificate needs no restart."""
        files = [Path(each) for each in (self.ca_file, self.cert_file, self.key_file) if each]
        for file in files:
            try:
                file.open("rb").close()  # OpenSSL would not say which one it is.
            except OSError as error:
                raise LinelensError(f"cannot read {file}: {error.strerror}") from None
        return _load(self, tuple(map(file_stamp, files)))


@lru_cache(maxsize=4)
def _load(tls: Tls, stamps: object) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except ssl.SSLError:
        raise LinelensError(f"{tls.ca_file} holds no certificate in PEM form") from None
    try:
        if tls.cert_file:  # With no password at all, OpenSSL would ask on the terminal.
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.key_password or "")
    except (ssl.SSLError, ValueError):
        raise LinelensError(
            f"cannot use {tls.cert_file} with the key in {tls.key_file or 'it'}: both must be in "
            "PEM form and belong together, and an encrypted key needs its `key_password`"
        ) from None
    return context
