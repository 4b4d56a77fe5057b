#!/usr/bin/env python3
"""A loopback server that stands for S3 or a web server: it delays, fails and counts as told.

It serves a folder, whose subfolders are the buckets, and prints its port. Control paths:

    PUT /_script   replace the settings with a JSON object of Script's fields
    GET /_log      the requests since the last call, as JSON
"""

import argparse
import contextlib
import json
import os
import random
import re
import socket
import struct
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote_plus, unquote
from xml.sax.saxutils import escape

SLICE = 1 << 20


@dataclass
class Fault:
    """What happens to requests whose path matches: "status", "cut", "reset" or "stall"."""

    action: str
    match: str = ""
    when: str = ""  # a pattern for the rest of the request, as Python prints it
    share: float = 1.0
    times: float = float("inf")
    status: int = 503
    code: str = "SlowDown"
    body: str | None = None  # in place of an S3 error with that code
    headers: dict[str, str] = field(default_factory=dict)
    seconds: float = 10.0

    def applies_to(self, request: "Request") -> bool:
        if self.times <= 0 or not re.search(self.match, request.path):
            return False
        return not self.when or bool(re.search(self.when, repr(request)))


@dataclass
class Script:
    delay: tuple[float, float] = (0.0, 0.0)  # seconds to the first byte, least and most
    holds: bool = False  # every answer, until the script is replaced
    rate: float = 0.0  # bytes a second on one connection; 0 is unlimited
    link_rate: float = 0.0  # the same, over all connections together
    page_size: int = 1000  # of listings
    made_up_folders: int = 0  # that every listing has in place of what is there
    ignores_range: bool = False
    has_etags: bool = True
    hides_size: bool = False  # a range comes as "bytes a-b/*"
    is_chunked: bool = False  # objects come with no Content-Length
    headers: dict[str, str] = field(default_factory=dict)  # sent with every object
    aliases: list[tuple[str, str]] = field(default_factory=list)  # answer many keys from few files
    unaliased: int = 0  # requests that are answered before the aliases apply
    faults: list[Fault] = field(default_factory=list)


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: str
    sent: int = 0
    in_flight: int = 0


def head(status: int, length: int, **headers: str) -> bytes:
    lines = [f"HTTP/1.1 {status} -", f"Content-Length: {length}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode()


def answer(status: int, body: str, **headers: str) -> bytes:
    return head(status, len(body.encode()), **headers) + body.encode()


def refusal(status: int, code: str, **headers: str) -> bytes:
    return answer(status, f"<Error><Code>{code}</Code></Error>", **headers)


class Simulator:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.script = Script()
        self.lock = threading.Lock()
        self.random = random.Random(1)
        self.log: list[Request] = []
        self.in_flight = 0
        self.link_free_at = 0.0

    def control(self, request: Request) -> bytes:
        with self.lock:
            log, self.log = self.log, []
        if request.path == "/_script":
            settings: dict[str, Any] = json.loads(request.body)
            faults = [Fault(**fault) for fault in settings.pop("faults", [])]
            self.script = Script(**settings, faults=faults)
        return answer(200, json.dumps([vars(entry) for entry in log]))

    def admit(self, request: Request) -> tuple[float, Fault | None]:
        with self.lock:
            self.log.append(request)
            request.in_flight = self.in_flight = self.in_flight + 1
            delay = self.random.uniform(*self.script.delay)
            for fault in self.script.faults:
                if fault.applies_to(request) and self.random.random() < fault.share:
                    fault.times -= 1
                    return delay, fault
        return delay, None

    @staticmethod
    def children(folder: Path, is_flat: bool) -> list[str]:
        """The names of folders end in a slash."""
        names = []
        for parent, folders, files in os.walk(folder):
            within = os.path.join(parent, "")[len(os.path.join(folder, "")) :]
            names += [within + name for name in files]
            if not is_flat:
                return sorted(names + [f"{name}/" for name in folders])
        return sorted(names)

    def listing(self, request: Request) -> bytes:
        prefix = request.query.get("prefix", "")
        folder = self.root / request.path.strip("/") / prefix
        made_up = self.script.made_up_folders
        children = [] if made_up else self.children(folder, "delimiter" not in request.query)
        start = int(request.query.get("continuation-token", 0))
        end = start + self.script.page_size
        encoded = request.query.get("encoding-type") == "url"
        body = "<EncodingType>url</EncodingType>" if encoded else ""
        for number in range(start, min(end, made_up)):
            body += f"<CommonPrefixes><Prefix>{prefix}{number:09}/</Prefix></CommonPrefixes>"
        for child in children[start:end]:
            key = quote_plus(prefix + child, "/") if encoded else escape(prefix + child)
            if child.endswith("/"):
                body += f"<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>"
            else:
                size = os.path.getsize(f"{folder}/{child}")
                body += f"<Contents><Key>{key}</Key><Size>{size}</Size></Contents>"
        body += f"<IsTruncated>{str(end < (made_up or len(children))).lower()}</IsTruncated>"
        body += f"<NextContinuationToken>{end}</NextContinuationToken>"
        return answer(200, f"<ListBucketResult>{body}</ListBucketResult>")

    def pace(self, size: int, due: float) -> float:
        """Waits until `size` more bytes may have arrived, and returns that time."""
        due += size / self.script.rate if self.script.rate else 0
        if self.script.link_rate:
            with self.lock:
                start = max(self.link_free_at, time.monotonic() - 0.01)
                self.link_free_at = start + size / self.script.link_rate
                due = max(due, self.link_free_at)
        if (wait := due - time.monotonic()) > 0.001:
            time.sleep(wait)
        return due

    def send_object(self, peer: socket.socket, request: Request, file: int, cut: bool) -> None:
        status = os.fstat(file)
        size, tag = status.st_size, f'"{status.st_ino}-{status.st_mtime_ns}"'
        start, end, extra = 0, size, {}
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("range", ""))
        if request.headers.get("if-match", tag) != tag:
            return peer.sendall(refusal(412, "PreconditionFailed"))
        if wanted and not self.script.ignores_range:
            first, last = wanted.groups()
            start = int(first) if first else max(size - int(last), 0)
            end = min(int(last) + 1, size) if first and last else size
            extra["Content_Range"] = (
                f"bytes {start}-{end - 1}/{'*' if self.script.hides_size else size}"
            )
            if start >= size:
                return peer.sendall(refusal(416, "InvalidRange"))
        if self.script.is_chunked:
            lines = f"HTTP/1.1 200 -\r\nTransfer-Encoding: chunked\r\n\r\n{size:x}\r\n".encode()
            return peer.sendall(lines + os.pread(file, size, 0) + b"\r\n0\r\n\r\n")
        more = socket.MSG_MORE if end > start else 0
        usual = self.script.headers | ({"ETag": tag} if self.script.has_etags else {})
        peer.sendall(head(206 if extra else 200, end - start, **usual, **extra), more)
        end -= (end - start + 1) // 2 if cut else 0
        due = time.monotonic()
        while start < end:
            stop = min(start + SLICE, end)
            due = self.pace(stop - start, due)
            request.sent += stop - start
            while start < stop:
                start += os.sendfile(peer.fileno(), file, start, stop - start)
        if cut:
            raise ConnectionAbortedError

    def respond(self, peer: socket.socket, request: Request, fault: Fault | None) -> None:
        action = fault.action if fault else None
        if fault and action == "status":
            if fault.body is None:
                return peer.sendall(refusal(fault.status, fault.code, **fault.headers))
            return peer.sendall(answer(fault.status, fault.body, **fault.headers))
        if action == "reset":
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise ConnectionAbortedError
        if "list-type" in request.query:
            return peer.sendall(self.listing(request))
        path = request.path
        self.script.unaliased -= 1
        for pattern, replacement in self.script.aliases if self.script.unaliased < 0 else []:
            path = re.sub(pattern, replacement, path)
        if ".." in path.split("/") or not os.path.isfile(path := f"{self.root}{path}"):
            return peer.sendall(refusal(404, "NoSuchKey"))
        with open(path, "rb", buffering=0) as file:
            self.send_object(peer, request, file.fileno(), action == "cut")

    def serve(self, peer: socket.socket, request: Request) -> None:
        delay, fault = self.admit(request)
        try:
            time.sleep(delay + (fault.seconds if fault and fault.action == "stall" else 0))
            while self.script.holds:
                time.sleep(0.05)
            self.respond(peer, request, fault)
        finally:
            with self.lock:
                self.in_flight -= 1

    def converse(self, peer: socket.socket) -> None:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), peer, peer.makefile("rb") as incoming:
            while line := incoming.readline():
                method, target, _ = line.decode().split()
                path, _, query = target.partition("?")
                headers = {}
                while (line := incoming.readline().strip()) != b"":
                    name, _, value = line.decode().partition(":")
                    headers[name.lower()] = value.strip()
                body = incoming.read(int(headers.get("content-length", 0))).decode()
                request = Request(method, unquote(path), dict(parse_qsl(query)), headers, body)
                if path in ("/_script", "/_log"):
                    peer.sendall(self.control(request))
                else:
                    self.serve(peer, request)


class Client:
    """Starts a simulator in a process of its own, and talks to it."""

    def __init__(self, root: Path) -> None:
        self.process = subprocess.Popen([sys.executable, __file__, root], stdout=subprocess.PIPE)
        assert self.process.stdout
        self.port = int(self.process.stdout.readline())
        self.url = f"http://127.0.0.1:{self.port}"

    def ask(self, method: str, path: str, body: str | None = None) -> list[Request]:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body)
            return [Request(**entry) for entry in json.load(connection.getresponse())]

    def script(self, **settings: Any) -> None:
        """Replaces the settings, and clears the log."""
        self.ask("PUT", "/_script", json.dumps(settings))

    def requests(self, match: str = "") -> list[Request]:
        """Those since the last call."""
        return [entry for entry in self.ask("GET", "/_log") if re.search(match, entry.path)]

    def close(self) -> None:
        with self.process:
            self.process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves a folder, and prints the port.")
    parser.add_argument("folder", type=Path)
    simulator = Simulator(parser.parse_args().folder)
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        print(listener.getsockname()[1], flush=True)
        while True:
            peer, _ = listener.accept()
            threading.Thread(target=simulator.converse, args=[peer], daemon=True).start()


if __name__ == "__main__":
    main()
