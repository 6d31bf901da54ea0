"""A git server on loopback that speaks https, asks for a login and records what it is sent."""

import base64
import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def certificate(folder):
    """One file with a throwaway key and its certificate for 127.0.0.1."""
    if os.name != "posix" or not shutil.which("openssl"):
        pytest.skip("needs openssl and a POSIX shell")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    more = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    command = ["openssl", *request.split(), *more.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


class GitServer(ThreadingHTTPServer):
    def __init__(self, repositories, keys):
        super().__init__(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*keys)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.repositories, self.host = repositories, f"127.0.0.1:{self.server_port}"
        self.password = None  # for a public server
        self.guarded = ("GET", "POST")
        self.redirect = None  # the host that every repository has moved to
        self.logins = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def address(self, name):
        return f"https://{self.host}/acme/{name}.git"

    def handle_error(self, request, client_address):
        """Git hangs up on a refusal."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        server.logins += [login] if login else []
        is_wrong = login.partition(":")[2] != server.password
        if is_wrong and (login or (server.password and self.command in server.guarded)):
            headers = {"WWW-Authenticate": 'Basic realm="git"', "Content-Type": "text/plain"}
            self.answer(401, headers, f"{login} is no valid login\n".encode() if login else b"")
        elif server.redirect:
            self.answer(301, {"Location": f"https://{server.redirect}{self.path}"})
        else:
            self.serve(body)

    do_POST = do_GET

    def serve(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True, check=False
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers, content)

    def answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """The tests read `logins` instead."""
