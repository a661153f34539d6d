"""The server's endpoints, certificate and logins."""

import asyncio
import hmac
import os
import socket
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import quote

from asyncua import Server, ua
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.user_managers import UserManager
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from linelens.sdk import Line, LinelensError
from linelens_plugins.adapters.opcua.settings import OpcUaSettings
from linelens_plugins.adapters.serving import try_listening

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_LARGEST_MESSAGE_BYTES = 4 << 20
_CERTIFICATE_DAYS = 20 * 365
_WRONG_PASSWORD_S = 0.5


class _Logins(UserManager):
    """Nobody is an administrator, so no client can write a result."""

    def __init__(self, passwords: dict[str, str], line: Line) -> None:
        self._passwords = passwords
        self._line = line

    async def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        """The library lets anyone open a plain channel, which is one with no certificate."""
        right = self._passwords.get(username or "")
        if not self._passwords or (
            certificate and right and hmac.compare_digest(right.encode(), (password or "").encode())
        ):
            return User(UserRole.User, username)
        cause = "wrong user or password" if certificate else "the channel is not encrypted"
        self._line.warn("refused an OPC UA login", user=(username or "")[:64], cause=cause)
        await asyncio.sleep(_WRONG_PASSWORD_S)
        return None


class _Sessions(InternalServer):
    def lookup_external_session(self, auth_token: ua.NodeId) -> None:
        """A session ends with its connection.

        The library's tokens count upwards, and it hands a session over before it checks the login.
        """


async def make_server(settings: OpcUaSettings, line: Line) -> Server:
    host, port = try_listening(settings.listen)
    passwords = {name: secret.reveal(Path()) for name, secret in settings.users.items()}
    server = Server(_Sessions(_Logins(passwords, line)))
    certificate, key = settings.certificate, settings.key
    if not (certificate and key):
        certificate, key = _own_certificate(line, host)
    uri = await _load(server, certificate.expanduser(), key.expanduser())
    await server.init()
    await server.set_application_uri(uri)
    server.product_uri, server.application_type = "urn:linelens", ua.ApplicationType.Server
    server.set_server_name(f"linelens {line.engine}")
    about = "urn:linelens", "linelens", "linelens", version("linelens"), "", datetime.now(UTC)
    await server.set_build_info(*about)
    server.set_endpoint(f"opc.tcp://{f'[{host}]' if ':' in host else host}:{port}")
    server.set_security_policy(_ENCRYPTED + [ua.SecurityPolicyType.NoSecurity] * (not passwords))
    server.set_identity_tokens(
        [ua.UserNameIdentityToken if passwords else ua.AnonymousIdentityToken]
    )
    server.limits.max_message_size = _LARGEST_MESSAGE_BYTES
    server.limits.max_chunk_count = _LARGEST_MESSAGE_BYTES // 8192
    return server


async def _load(server: Server, certificate: Path, key: Path) -> str:
    """Returns the application's URI, which clients compare with the certificate's."""
    try:
        await server.load_certificate(certificate)
        await server.load_private_key(key)
    except (OSError, ValueError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "each must be DER, or PEM and named .pem"
        raise LinelensError(f"cannot use {certificate} with {key}: {cause}") from None
    loaded: Any = server.iserver
    if loaded.certificate.public_key() != loaded.private_key.public_key():
        raise LinelensError(f"{key} is not the key of {certificate}")
    with suppress(x509.ExtensionNotFound, IndexError):
        names = loaded.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
        return str(names.value.get_values_for_type(x509.UniformResourceIdentifier)[0])
    raise LinelensError(f"{certificate} needs a URI among its subject's alternative names")


def _own_certificate(line: Line, host: str) -> tuple[Path, Path]:
    """Made once, since each PLC has to be told to trust it."""
    certificate, key_file = line.folder / "certificate.der", line.folder / "key.pem"
    if certificate.exists() and key_file.exists():
        return certificate, key_file
    names: list[x509.GeneralName] = [
        x509.UniformResourceIdentifier(f"urn:linelens:{quote(line.engine)}:{quote(line.name)}"),
        x509.DNSName(socket.gethostname()),
    ]
    try:
        names += [] if ip_address(host).is_unspecified else [x509.IPAddress(ip_address(host))]
    except ValueError:
        names.append(x509.DNSName(host))
    key = cert_gen.generate_private_key()
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    made = cert_gen.generate_self_signed_app_certificate(
        key, f"linelens {line.engine}"[:64], {}, names, uses, _CERTIFICATE_DAYS
    )
    _write(key_file, cert_gen.dump_private_key_as_pem(key))
    _write(certificate, made.public_bytes(Encoding.DER))
    return certificate, key_file


def _write(path: Path, data: bytes) -> None:
    (draft := path.with_suffix(".part")).touch(0o600)
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
