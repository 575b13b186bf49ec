"""A small OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, CLIENT_SECRET = "firstfault", "client-secret"


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.claims, self.userinfo, self.codes = {}, {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def id_token(self, asked):
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        return jwt.encode({"alg": "RS256", "kid": "one"}, usual | self.claims, self.signing_key)


def new_key():
    return RSAKey.generate_key(2048, {"kid": "one"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            asked = provider.codes[code := secrets.token_hex()] = dict(parse_qsl(url.query))
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            return self.answer(302, {}, Location=back)
        metadata = {
            "issuer": provider.issuer,
            "authorization_endpoint": f"{provider.issuer}/authorize",
            "token_endpoint": f"{provider.issuer}/token",
            "userinfo_endpoint": f"{provider.issuer}/userinfo",
            "jwks_uri": f"{provider.issuer}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }
        documents = {
            "/.well-known/openid-configuration": metadata,
            "/keys": {"keys": [provider.key.as_dict(private=False)]},
            "/userinfo": {"sub": provider.claims.get("sub")} | provider.userinfo,
        }
        return self.answer(200 if url.path in documents else 404, documents.get(url.path, {}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.codes.pop(form.get("code"), {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        credentials = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        proved = challenge.decode().rstrip("=") == asked.get("code_challenge")
        if proved and self.headers["Authorization"] == f"Basic {credentials}":
            self.answer(200, {"access_token": "at", "token_type": "Bearer", "id_token": self.server.id_token(asked)})
        else:
            self.answer(400, {"error": "invalid_grant"})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
