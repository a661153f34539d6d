"""The certificate that the engine makes for a console which other machines can reach."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from linelens.base.files import write_atomically
from linelens.base.log import log

_VALID = timedelta(days=3650)
_RENEWED_WITH = timedelta(days=365)
_PEM = serialization.Encoding.PEM


def own_certificate(home: Path, hosts: Iterable[str]) -> Path:
    """A file with the key and the certificate. `console-certificate.pem` is its public half.

    It is kept for as long as it names every one of `hosts`, since people have come to trust it.
    """
    private, public = home / "console-private.pem", home / "console-certificate.pem"
    wanted = _names(hosts)
    if (certificate := _usable(private, wanted)) is None:
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = _sign(key, wanted | _names(_of_this_machine()))
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        write_atomically(private, key.private_bytes(_PEM, *plain) + certificate.public_bytes(_PEM))
    if not public.exists() or public.read_bytes() != certificate.public_bytes(_PEM):
        write_atomically(public, certificate.public_bytes(_PEM), 0o644)
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex()
    log.info("the console uses its own certificate", file=str(public), sha256=fingerprint)
    return private


def _usable(path: Path, wanted: set[x509.GeneralName]) -> x509.Certificate | None:
    with suppress(OSError, ValueError, TypeError, x509.ExtensionNotFound):
        serialization.load_pem_private_key(data := path.read_bytes(), None)
        found = x509.load_pem_x509_certificate(data)
        names = found.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        since, until = found.not_valid_before_utc, found.not_valid_after_utc - _RENEWED_WITH
        if wanted <= set(names) and since <= datetime.now(UTC) < until:
            return found
    return None


def _sign(key: ec.EllipticCurvePrivateKey, names: set[x509.GeneralName]) -> x509.Certificate:
    serial, now = x509.random_serial_number(), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"linelens {serial:x}"[:17])])
    return (
        x509.CertificateBuilder(subject, subject, key.public_key(), serial)
        .not_valid_before(now - timedelta(days=2))
        .not_valid_after(now + _VALID)
        .add_extension(x509.SubjectAlternativeName(sorted(names, key=str)), critical=False)
        # Whoever trusts it trusts no other certificate by that.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )


def _of_this_machine() -> list[str]:
    own = (each for addresses in psutil.net_if_addrs().values() for each in addresses)
    addresses = [it.address for it in own if it.family in (socket.AF_INET, socket.AF_INET6)]
    return ["localhost", socket.gethostname(), *(it for it in addresses if "%" not in it)]


def _names(hosts: Iterable[str]) -> set[x509.GeneralName]:
    names: set[x509.GeneralName] = set()
    for host in hosts:
        try:
            if not (address := ip_address(host)).is_unspecified:
                names.add(x509.IPAddress(address))
        except ValueError:
            with suppress(ValueError):  # No browser could ask for it either.
                names.add(x509.DNSName(host.lower().encode("idna").decode()))
    return names
