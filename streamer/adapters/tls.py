"""A client's TLS settings, and words for the ways in which a handshake fails."""

import ssl
from pathlib import Path

from streamer.config.kafka import Tls
from streamer.errors import UsageError

# OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID, _EXPIRED, _WRONG_HOST, _WRONG_ADDRESS = 9, 10, 62, 64


def client_context(tls: Tls | None, place: str) -> ssl.SSLContext:
    """Reads the files afresh, so a new connection gets a renewed certificate. `place` is their key in the config."""
    tls = tls or Tls()
    for key in ("ca_file", "cert_file", "key_file"):
        _check_readable(getattr(tls, key), f"{place}.{key}")
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except ssl.SSLError:
        raise UsageError(f"{place}.ca_file: holds no certificate in PEM form") from None
    context.check_hostname = tls.check_hostname
    if tls.cert_file:
        _load_identity(context, tls, tls.cert_file, place)
    return context


def handshake_trouble(error: BaseException | None, tls: Tls | None, place: str) -> str | None:
    """What is said of the server, if a certificate is the cause."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in (_WRONG_HOST, _WRONG_ADDRESS):
            return f"has a certificate for another host name; use a name that it lists, or see {place}.check_hostname"
        if error.verify_code in (_EXPIRED, _NOT_YET_VALID):
            return f"has a certificate that {'has expired' if error.verify_code == _EXPIRED else 'is not yet valid'}"
        return f"has a certificate that is not trusted ({error.verify_message}); name its authority in {place}.ca_file"
    if isinstance(error, ssl.SSLError) and any(word in str(error.reason) for word in ("CERTIFICATE", "UNKNOWN_CA")):
        return refused_identity(tls, place)
    return None


def refused_identity(tls: Tls | None, place: str) -> str:
    if tls and tls.cert_file:
        return f"refuses the client certificate in {place}.cert_file: it has expired, or its authority is not trusted"
    return f"wants a client certificate; set {place}.cert_file and key_file"


def _check_readable(path: Path | None, place: str) -> None:
    try:
        if path:
            path.open("rb").close()
    except OSError as error:
        # People paste a key where its file's name belongs.
        is_name = "-----" not in str(path) and len(str(path)) < 200
        name = path if is_name else "expected the name of a file, and this one"
        raise UsageError(f"{place}: {name} cannot be read: {error.strerror}") from None


def _load_identity(context: ssl.SSLContext, tls: Tls, certificate: Path, place: str) -> None:
    is_encrypted = False

    def password() -> str:
        """Without this, OpenSSL would ask on the terminal."""
        nonlocal is_encrypted
        is_encrypted = True
        if not tls.key_password:
            raise UsageError(f"{place}.key_password: is required, since the key is encrypted")
        return tls.key_password.get_secret_value()

    try:
        context.load_cert_chain(certificate, tls.key_file, password)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise UsageError(f"{place}.key_file: is not the key of the certificate in cert_file") from None
        if is_encrypted:
            raise UsageError(f"{place}.key_password: is wrong; it does not open the key") from None
        raise UsageError(f"{place}: cert_file and key_file must hold a certificate and its key, in PEM form") from None
