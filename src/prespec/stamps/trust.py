"""Whom the reader trusts: the public roots, quicknet, and the files given to `--trust`."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import certifi
from cryptography import x509

from prespec.errors import BadInput
from prespec.plan.beacon import Beacon

PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


@dataclass(frozen=True)
class Trust:
    roots: list[x509.Certificate]
    chains: list[tuple[str, int, int]]  # as `Beacon.chain`


def load_trust(files: Iterable[Path] = ()) -> Trust:
    """Each file holds root certificates, as PEM or DER, or a drand chain's information as JSON."""
    trust = Trust(list(_public_roots()), [Beacon().chain])
    for file in files:
        content = file.read_bytes()
        try:
            if content.lstrip().startswith(b"{"):
                info = json.loads(content)
                trust.chains.append((info["public_key"], info["genesis_time"], info["period"]))
            elif PEM.search(content):
                trust.roots.extend(x509.load_pem_x509_certificates(content))
            else:
                trust.roots.append(x509.load_der_x509_certificate(content))
        except ValueError, KeyError:
            raise BadInput(
                f"--trust {file}: expected a root certificate as PEM or DER, or a beacon's JSON "
                "with public_key, genesis_time and period"
            ) from None
    return trust


def _public_roots() -> Iterator[x509.Certificate]:
    """Mozilla's. A few have serial numbers that `cryptography` warns of, and will refuse."""
    for pem in PEM.findall(certifi.contents().encode()):
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            yield x509.load_pem_x509_certificate(pem)
