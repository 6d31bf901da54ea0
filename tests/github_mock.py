"""As much of GitHub's REST API as the Action uses, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "dummy-token-for-tests"
BOT = "github-actions[bot]"


class GitHub(HTTPServer):
    """It has one repository, team/shop, with pull request 7."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.login, self.may_write, self.moved_to = BOT, True, None
        self.comments, self.labels, self.requests = [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def add_comment(self, login, body):
        user = login and {"login": login}
        self.comments.append({"id": len(self.comments) + 1, "user": user, "body": body})
        return self.comments[-1]

    @property
    def writes(self):
        return [method for method, _ in self.requests if method != "GET"]

    def answer(self, method, path, query, body):
        request = {"number": 7, "labels": [{"name": name} for name in self.labels]}
        if path == "/user":
            return (403, {}) if self.login.endswith("[bot]") else (200, {"login": self.login})
        if path == "/repos/team/shop/pulls/7":
            return 200, request
        if re.fullmatch(r"/repos/team/shop/commits/\w+/pulls", path):
            return 200, [request]
        if (method, path) == ("GET", "/repos/team/shop/issues/7/comments"):
            size, page = int(query["per_page"][0]), int(query["page"][0])
            return 200, self.comments[(page - 1) * size : page * size]
        return self._write(method, path, body)

    def _write(self, method, path, body):
        if not self.may_write:
            return 403, {"message": f"Resource not accessible with {TOKEN}"}
        if len(body.get("body", "")) > 65_536:
            return 422, {}
        if (method, path) == ("POST", "/repos/team/shop/issues/7/comments"):
            return 201, self.add_comment(self.login, body["body"])
        if method == "PATCH" and path.startswith("/repos/team/shop/issues/comments/"):
            comment = self.comments[int(path.rpartition("/")[2]) - 1]
            comment.update(body)
            return 200, comment
        return 404, {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        github, address = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = address.path.removeprefix("/api/v3")
        github.requests.append((self.command, path))
        if github.moved_to:
            status, answer = 307, {}
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, answer = 401, {}
        else:
            status, answer = github.answer(self.command, path, parse_qs(address.query), body)
        self.send_response(status)
        if github.moved_to:
            self.send_header("Location", github.moved_to + path)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_arguments):
        pass
