"""A timestamp authority, which is `openssl ts`, and a drand relay. Both listen on loopback."""

import json
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from py_arkworks_bls12381 import G2Point, Scalar

from prespec.stamps.rounds import round_point

CONFIG = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""
NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"


class Service:
    """`distort`, if set, is given each true reply and returns what is sent instead."""

    def __init__(self):
        self.requests, self.distort = [], None
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                service.requests.append(body or self.path)
                reply = service.reply(self.path, body)
                reply = service.distort(reply) if service.distort else reply
                with suppress(OSError):
                    self.send_response(503 if reply is None else 200)
                    self.end_headers()
                    for piece in [reply or b""] if isinstance(reply, bytes | None) else reply:
                        self.wfile.write(piece)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Authority(Service):
    def __init__(self, folder, name="Test-TSA"):
        self.folder, self.root = folder, folder / "root.pem"
        (folder / "tsa.cnf").write_text(CONFIG)
        self.openssl(f"req -x509 {NEW_KEY} -keyout root.key -out root.pem -subj /CN=Test-Root")
        self.openssl(
            f"req -x509 {NEW_KEY} -keyout signer.key -out signer.pem -subj /CN={name} "
            "-CA root.pem -CAkey root.key -addext extendedKeyUsage=critical,timeStamping "
            "-addext basicConstraints=CA:false"
        )
        super().__init__()

    def openssl(self, line):
        command = ["openssl", *line.split()]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def reply(self, _, body):
        (self.folder / "query").write_bytes(body)
        return self.openssl("ts -reply -config tsa.cnf -queryfile query")


class Relay(Service):
    """Like drand's, it gives a round only once its time has come."""

    def __init__(self, secret=123456789):
        self.secret = Scalar(secret)
        key = (G2Point() * self.secret).to_compressed_bytes().hex()
        self.info = {"public_key": key, "genesis_time": int(time.time()) - 1000, "period": 1}
        super().__init__()

    def signature(self, round_):
        return (round_point(round_) * self.secret).to_compressed_bytes()

    def reply(self, path, _):
        round_ = int(path.removeprefix("/public/"))
        if time.time() < self.info["genesis_time"] + round_ - 1:
            return None
        return json.dumps({"round": round_, "signature": self.signature(round_).hex()}).encode()


def trickle(reply):
    for byte in reply:
        time.sleep(0.05)
        yield bytes([byte])
