"""RFC 3161 tokens: asking an authority for one, keeping it in stamps/, and checking it offline."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    TimestampRequestBuilder,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)
from rfc3161_client.tsp import PKIStatus

from prespec.errors import PrespecError
from prespec.layout import write_atomically
from prespec.registry.formats import Lock
from prespec.stamps import web

FOLDER = "stamps"
SHA256 = "2.16.840.1.101.3.4.2.1"
# In OpenSSL's words, which are all that the library tells of a cause.
UNKNOWN_SIGNER = "certificate verify error"
OUT_OF_DATE = ("certificate is not yet valid", "certificate has expired")


class BadToken(PrespecError):
    """The message says what is wrong with it, as the rest of a sentence."""


@dataclass(frozen=True)
class Token:
    response: TimeStampResponse
    digest: str  # what it stamps
    time: datetime  # the latest moment at which it can have been signed
    signer: str  # the name in its certificate, which anyone can choose
    certificates: list[x509.Certificate]

    def is_signed_under(self, roots: Sequence[x509.Certificate]) -> bool:
        """False if its certificate leads to none of `roots`. A false signature is an error."""
        verifier = VerifierBuilder(roots=list(roots)).build()
        try:
            return verifier.verify(self.response, bytes.fromhex(self.digest))
        except VerificationError as error:
            if any(words in str(error) for words in OUT_OF_DATE):
                raise BadToken("is dated outside the life of its certificate") from None
            if UNKNOWN_SIGNER in str(error):
                return False
            raise BadToken("has a signature that does not verify") from None


def token_paths(folder: Path, lock: Lock, authority: str | None = None) -> list[Path]:
    """A lock's tokens: all of them, or those from one authority's URL."""
    return sorted((folder / FOLDER).glob(f"{_stem(lock, authority)}-*.tsr"))


def read_token(path: Path, lock: Lock) -> Token:
    content = path.read_bytes()
    if not path.stem.endswith(_short_hash(content)):
        raise BadToken("was edited: its hash is not the one in its name")
    return _parse(content, lock)


def fetch_token(folder: Path, lock: Lock, authority: str) -> Token:
    """Send the lock's digest and a nonce, and keep the reply if it is a token for both."""
    # The library hashes a message itself. Ours is a SHA-256 already, so it takes that hash's place.
    query = TimestampRequestBuilder(b"lock", HashAlgorithm.SHA256).build()
    body = query.as_bytes().replace(query.message_imprint.message, bytes.fromhex(lock.digest))
    content = web.request(authority, body, "application/timestamp-query")
    try:
        token = _parse(content, lock)
        if token.response.tst_info.nonce != query.nonce:
            raise BadToken("is for another request")
    except BadToken as error:
        raise web.NoReply(f"its answer {error}") from None
    name = f"{_stem(lock, authority)}-{_short_hash(content)}.tsr"
    write_atomically(folder / FOLDER / name, content, durable=True)
    return token


def _parse(content: bytes, lock: Lock) -> Token:
    try:
        response = decode_timestamp_response(content)
        if response.status != PKIStatus.GRANTED:
            raise BadToken("is a refusal")
        info, signed = response.tst_info, response.signed_data
        certificates = [x509.load_der_x509_certificate(der) for der in signed.certificates]
        (signer,) = signed.signer_infos
        (name,) = {
            _name(each.subject)
            for each in certificates
            if (each.issuer, each.serial_number) == (signer.issuer, signer.serial_number)
        }
        imprint = info.message_imprint
        token = Token(response, imprint.message.hex(), _latest(response), name, certificates)
        is_ours = (imprint.hash_algorithm.dotted_string, token.digest) == (SHA256, lock.digest)
    except ValueError, OverflowError, x509.InvalidVersion:
        raise BadToken("is not a DER-encoded token with its signer's certificate") from None
    if not is_ours:
        raise BadToken(f"stamps another digest than that of lock {lock.digest[:12]}")
    token.is_signed_under(certificates)  # confers no trust, but shows damage where it can
    return token


def _latest(response: TimeStampResponse) -> datetime:
    """Tokens give whole seconds, and may state how far their clock can be out."""
    info = response.tst_info
    margin = info.accuracy.seconds or 0 if info.accuracy else 0
    if info.accuracy and (info.accuracy.millis or info.accuracy.micros):
        margin += 1
    return info.gen_time.replace(microsecond=0) + timedelta(seconds=1 + margin)


def _name(subject: x509.Name) -> str:
    common = subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    name = str(common[0].value) if common else subject.rfc4514_string()
    return "".join(filter(str.isprintable, name))[:64]


def _stem(lock: Lock, authority: str | None) -> str:
    """The authority is named by a hash of its host, which may be private."""
    whose = _short_hash(web.host(authority).encode())[:8] if authority else "*"
    return f"{lock.number:03}-{lock.digest[:12]}-{whose}"


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
