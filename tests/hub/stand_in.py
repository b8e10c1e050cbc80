"""A loopback server that speaks enough of the Hugging Face Hub protocol for model repos.

Large files travel over LFS only. Writes and private repos need `TOKEN`. Pull requests are not
served, and card metadata is accepted without being checked.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import parse_qs, unquote, urlsplit

USER = "tester"
TOKEN = "hf_dummy"
LFS_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".pkl")
LFS_MIN_BYTES = 10 * 1024 * 1024
REPO_ID = r"\w[\w.-]*/\w[\w.-]*"
SHA256 = r"[0-9a-f]{64}"


class File(TypedDict):
    sha256: str
    oid: str  # The SHA-256 of an LFS file, the git blob id of any other.
    size: int
    lfs: bool


class Commit(TypedDict):
    parent: str | None
    title: str
    message: str
    date: str
    files: dict[str, File]


class Repo(TypedDict):
    private: bool
    branches: dict[str, str]
    commits: dict[str, Commit]


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def json_reply(value: object, status: int = 200) -> Reply:
    return Reply(json.dumps(value).encode(), status, {"Content-Type": "application/json"})


class HubError(Exception):
    """A refusal. The client picks its exception class from ``code``."""

    def __init__(self, status: int, message: str, code: str = "", commit: str = "") -> None:
        super().__init__(message)
        self.reply = json_reply({"error": message}, status)
        self.reply.headers["X-Error-Message"] = message
        if code:
            self.reply.headers["X-Error-Code"] = code
        if commit:
            self.reply.headers["X-Repo-Commit"] = commit


class Store:
    """Repos in memory, and file contents in a folder keyed by SHA-256."""

    def __init__(self, root: Path) -> None:
        self.blobs = root / "blobs"
        self.blobs.mkdir(parents=True, exist_ok=True)
        self.repos: dict[str, Repo] = {}

    def blob(self, sha256: str) -> Path:
        if not re.fullmatch(SHA256, sha256):
            raise HubError(400, "Malformed object id")
        return self.blobs / sha256

    def add_regular_file(self, content: bytes) -> File:
        sha256 = hashlib.sha256(content).hexdigest()
        self.blob(sha256).write_bytes(content)
        oid = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        return File(sha256=sha256, oid=oid, size=len(content), lfs=False)

    def lfs_file(self, sha256: str) -> File:
        blob = self.blob(sha256)
        if not blob.exists():
            raise HubError(400, "LFS object was not uploaded")
        return File(sha256=sha256, oid=sha256, size=blob.stat().st_size, lfs=True)

    def commit(
        self, repo: Repo, branch: str, files: dict[str, File], title: str, message: str = ""
    ) -> str:
        date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        parent = repo["branches"].get(branch)
        commit = Commit(parent=parent, title=title, message=message, date=date, files=files)
        sha = hashlib.sha1(json.dumps(commit, sort_keys=True).encode()).hexdigest()
        repo["commits"][sha] = commit
        repo["branches"][branch] = sha
        return sha


def find_commit(repo: Repo, revision: str) -> str:
    sha = repo["branches"].get(revision) or revision
    if sha not in repo["commits"]:
        raise HubError(404, "Revision not found", "RevisionNotFound")
    return sha


def branch_head(repo: Repo, branch: str) -> str:
    if branch not in repo["branches"]:
        raise HubError(404, "Branch not found", "RevisionNotFound")
    return repo["branches"][branch]


def tree_entry(path: str, file: File) -> dict[str, object]:
    entry: dict[str, object] = {
        "type": "file",
        "path": path,
        "oid": file["oid"],
        "size": file["size"],
    }
    if file["lfs"]:
        entry["lfs"] = {"oid": file["oid"], "size": file["size"], "pointerSize": 130}
    return entry


@dataclass
class Call:
    """One request, with a method for each route."""

    store: Store
    url: str
    signed_in: bool
    query: dict[str, list[str]]
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body or b"{}")

    def require_token(self) -> None:
        if not self.signed_in:
            raise HubError(401, "Invalid username or password.")

    def readable(self, repo_id: str) -> Repo:
        """Without the token, a private repo looks the same as a missing one."""
        repo = self.store.repos.get(repo_id)
        if repo is None or (repo["private"] and not self.signed_in):
            raise HubError(404 if self.signed_in else 401, "Repository not found", "RepoNotFound")
        return repo

    def writable(self, repo_id: str) -> Repo:
        self.require_token()
        if "create_pr" in self.query:
            raise HubError(400, "Pull requests are not supported")
        return self.readable(repo_id)

    def validate_yaml(self) -> Reply:
        return json_reply({"errors": [], "warnings": []})

    def create_repo(self) -> Reply:
        self.require_token()
        request = self.json()
        repo_id = f"{request.get('organization') or USER}/{request['name']}"
        if not re.fullmatch(REPO_ID, repo_id) or request.get("type", "model") != "model":
            raise HubError(400, "Expected a model repo with a valid name")
        url = f"{self.url}/{repo_id}"
        if repo_id in self.store.repos:
            return json_reply({"error": "You already created this model repo", "url": url}, 409)
        private = request.get("visibility") == "private" or bool(request.get("private"))
        repo = Repo(private=private, branches={}, commits={})
        self.store.repos[repo_id] = repo
        self.store.commit(repo, "main", {}, "initial commit")
        return json_reply({"url": url, "name": repo_id})

    def create_branch(self, repo_id: str, branch: str) -> Reply:
        repo = self.writable(repo_id)
        start = find_commit(repo, self.json().get("startingPoint", "main"))
        return self.add_ref(repo["branches"], branch, start)

    def add_ref(self, refs: dict[str, str], name: str, sha: str) -> Reply:
        if name in refs:
            raise HubError(409, "Reference already exists")
        refs[name] = sha
        return json_reply({})

    def preupload(self, repo_id: str, branch: str) -> Reply:
        """Say which files go through LFS; ``oid`` lets the client skip unchanged ones."""
        repo = self.writable(repo_id)
        current = repo["commits"][branch_head(repo, branch)]["files"]
        answers = []
        for file in self.json()["files"]:
            path = file["path"]
            lfs = path.endswith(LFS_SUFFIXES) or file["size"] >= LFS_MIN_BYTES
            answers.append(
                {
                    "path": path,
                    "uploadMode": "lfs" if lfs else "regular",
                    "shouldIgnore": False,
                    "oid": current[path]["oid"] if path in current else None,
                }
            )
        return json_reply({"files": answers})

    def lfs_batch(self, repo_id: str) -> Reply:
        self.writable(repo_id)
        objects = self.json()["objects"]
        for item in objects:
            if not self.store.blob(item["oid"]).exists():
                item["actions"] = {"upload": {"href": f"{self.url}/lfs/{item['oid']}"}}
        return json_reply({"transfer": "basic", "objects": objects})

    def lfs_upload(self, sha256: str) -> Reply:
        """The client sends no token here; the content stays unreachable until committed."""
        if hashlib.sha256(self.body).hexdigest() != sha256:
            raise HubError(400, "Content does not match the object id")
        self.store.blob(sha256).write_bytes(self.body)
        return Reply()

    def commit(self, repo_id: str, branch: str) -> Reply:
        """Apply a body of JSON lines: a header, then one line for each change."""
        repo = self.writable(repo_id)
        head = branch_head(repo, branch)
        first, *changes = map(json.loads, self.body.splitlines())
        header = first["value"]
        if not head.startswith(header.get("parentCommit", "")):
            raise HubError(412, "A commit has happened since the parent commit")
        files = dict(repo["commits"][head]["files"])
        for change in changes:
            kind, value = change["key"], change["value"]
            path = value["path"]
            if kind == "file":
                files[path] = self.store.add_regular_file(base64.b64decode(value["content"]))
            elif kind == "lfsFile":
                files[path] = self.store.lfs_file(value["oid"])
            else:
                raise HubError(400, "Unknown commit operation")
        sha = self.store.commit(
            repo, branch, files, header["summary"], header.get("description", "")
        )
        return json_reply({"commitOid": sha, "commitUrl": f"{self.url}/{repo_id}/commit/{sha}"})

    def info(self, repo_id: str, revision: str = "main") -> Reply:
        repo = self.readable(repo_id)
        sha = find_commit(repo, revision)
        siblings = [{"rfilename": path} for path in sorted(repo["commits"][sha]["files"])]
        return json_reply(
            {"id": repo_id, "sha": sha, "private": repo["private"], "siblings": siblings}
        )

    def tree(self, repo_id: str, revision: str, folder: str = "") -> Reply:
        repo = self.readable(repo_id)
        sha = find_commit(repo, revision)
        prefix = f"{folder}/" if folder else ""
        recursive = self.query.get("recursive", [""])[0].lower() in ("true", "1")
        entries: dict[str, dict[str, object]] = {}
        for path, file in sorted(repo["commits"][sha]["files"].items()):
            if not path.startswith(prefix):
                continue
            child = prefix + path.removeprefix(prefix).split("/")[0]
            if recursive or child == path:
                entries[path] = tree_entry(path, file)
            else:
                entries[child] = {"type": "directory", "path": child, "oid": sha}
        if folder and not entries:
            raise HubError(404, "Entry not found", "EntryNotFound", sha)
        return json_reply(list(entries.values()))

    def resolve(self, repo_id: str, revision: str, path: str) -> Reply:
        repo = self.readable(repo_id)
        sha = find_commit(repo, revision)
        file = repo["commits"][sha]["files"].get(path)
        if file is None:
            raise HubError(404, "Entry not found", "EntryNotFound", sha)
        headers = {"ETag": f'"{file["oid"]}"', "X-Repo-Commit": sha}
        if file["lfs"]:
            headers |= {"X-Linked-Etag": headers["ETag"], "X-Linked-Size": str(file["size"])}
        return Reply(self.store.blob(file["sha256"]).read_bytes(), headers=headers)


MODEL = rf"/api/models/({REPO_ID})"
ROUTES: list[tuple[str, str, Callable[..., Reply]]] = [
    ("POST", r"/api/validate-yaml", Call.validate_yaml),
    ("POST", r"/api/repos/create", Call.create_repo),
    ("POST", rf"{MODEL}/branch/([^/]+)", Call.create_branch),
    ("POST", rf"{MODEL}/preupload/([^/]+)", Call.preupload),
    ("POST", rf"/({REPO_ID})\.git/info/lfs/objects/batch", Call.lfs_batch),
    ("PUT", rf"/lfs/({SHA256})", Call.lfs_upload),
    ("POST", rf"{MODEL}/commit/([^/]+)", Call.commit),
    ("GET", rf"{MODEL}(?:/revision/([^/]+))?", Call.info),
    ("GET", rf"{MODEL}/tree/([^/]+)(?:/(.*))?", Call.tree),
    ("GET", rf"/({REPO_ID})/resolve/([^/]+)/(.+)", Call.resolve),
]


class Hub(ThreadingHTTPServer):
    """Listens on 127.0.0.1 and applies requests to the store one at a time."""

    def __init__(self, root: Path, bound: socket.socket) -> None:
        super().__init__(bound.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = bound.dup()
        self.server_activate()
        self.url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        self.store = Store(root)
        self.lock = threading.Lock()
        self.drop: str | None = None
        """Hang up on the requests whose path holds this."""

    def files(self, repo_id: str, revision: str = "main") -> dict[str, bytes]:
        repo = self.store.repos[repo_id]
        files = repo["commits"][find_commit(repo, revision)]["files"]
        return {path: self.store.blob(file["sha256"]).read_bytes() for path, file in files.items()}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Hub

    def route(self, body: bytes) -> Reply:
        target = urlsplit(self.path)
        signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        call = Call(self.server.store, self.server.url, signed_in, parse_qs(target.query), body)
        command = "GET" if self.command == "HEAD" else self.command
        for method, pattern, action in ROUTES:
            if method == command and (match := re.fullmatch(pattern, target.path)):
                return action(call, *(unquote(part) for part in match.groups() if part))
        raise HubError(404, "No such route")

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.drop and self.server.drop in self.path:
            self.close_connection = True
            return
        with self.server.lock:
            try:
                reply = self.route(body)
            except HubError as error:
                reply = error.reply
            except (AttributeError, KeyError, TypeError, ValueError):
                reply = HubError(400, "Malformed request").reply
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Keep stderr quiet."""
