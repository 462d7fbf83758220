"""TLS 1.2 or later, for DICOM and HTTP."""

import ssl
from pathlib import Path

from dicomnode.errors import DicomnodeError


def tls_context(
    table: str, server: bool, ca: Path | None = None, certificate: Path | None = None, key: Path | None = None
) -> ssl.SSLContext:
    """A server with a `ca` demands a client certificate. A client without one trusts the system's authorities."""
    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH, cafile=ca)
    except OSError as error:
        raise DicomnodeError(f"{table}.ca: cannot load {ca}: {error.strerror}. Name a PEM certificate.") from error
    if ca:
        context.verify_mode = ssl.CERT_REQUIRED
    if certificate:
        try:
            # Without a password to try, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            raise DicomnodeError(
                f"{table}.certificate and {table}.key: cannot load {certificate} with {key}: {error.strerror}. "
                "Name a PEM certificate and its key, with no password, that this account can read."
            ) from error
    return context
