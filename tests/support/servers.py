"""Real servers on loopback: MinIO for S3, Azurite for Azure, nginx for the web, and memcached."""

import base64
import contextlib
import hmac
import os
import socket
import socketserver
import subprocess
import threading
import time
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import pytest

from support.mounts import environment
from support.tools import PROJECT, find, run
from tls_front import free_port

KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "not/a+real=secret"}

NGINX_CONFIG = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors;
events {{ worker_connections 1024; }}
http {{
    access_log off; root {root}; autoindex on;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{
        listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl;
        ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
    }}
}}
"""


@contextlib.contextmanager
def listening(command, port, env=None):
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet) as server:
        try:
            while True:
                assert server.poll() is None, f"{command[0]} did not start"
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield server
        finally:
            server.kill()


class Nginx:
    def __init__(self, folder, root):
        self.plain, self.secure, self.certificate = free_port(), free_port(), folder / "cert.pem"
        self.url, self.secure_url = (
            f"http://127.0.0.1:{self.plain}",
            f"https://127.0.0.1:{self.secure}",
        )
        subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", folder / "key.pem", "-out", self.certificate]
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
        config = folder / "nginx.conf"
        config.write_text(
            NGINX_CONFIG.format(folder=folder, root=root, plain=self.plain, secure=self.secure)
        )
        self.running = listening([find("nginx"), "-e", os.devnull, "-c", config], self.plain)


@contextlib.contextmanager
def memcached(*options):
    """Yields its address and its process."""
    port = free_port()
    command = [find("memcached"), "-u", "nobody", "-l", "127.0.0.1", "-p", str(port), *options]
    with listening(command, port) as server:
        yield f"127.0.0.1:{port}", server


@contextlib.contextmanager
def delaying_proxy(address):
    """Yields its own address, and a list of one item: the seconds that it delays each message."""
    delay = [0]

    def forward(source, target, is_delayed):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                time.sleep(delay[0] * is_delayed)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(tuple(address.split(":"))) as server:
                threading.Thread(
                    target=forward, args=[server, self.request, False], daemon=True
                ).start()
                forward(self.request, server, True)

    class Proxy(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{proxy.server_address[1]}", delay
        finally:
            proxy.shutdown()


class Minio:
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = environment(
            MINIO_UPDATE="off",
            MINIO_BROWSER="off",
            MINIO_CI_CD="on",
            MINIO_ROOT_USER=KEYS["AWS_ACCESS_KEY_ID"],
            MINIO_ROOT_PASSWORD=KEYS["AWS_SECRET_ACCESS_KEY"],
        )
        places = [
            "--certs-dir",
            folder / "certs",
            "--address",
            f"127.0.0.1:{port}",
            folder / "data",
        ]
        self.running = listening([find("minio"), "server", *places], port, settings)

    def client(self, service="s3"):
        session = pytest.importorskip("botocore.session").Session()
        retries = pytest.importorskip("botocore.config").Config(retries={"max_attempts": 9})
        keys = {name.lower(): value for name, value in KEYS.items()}
        return session.create_client(
            service, "us-east-1", endpoint_url=self.url, config=retries, **keys
        )

    def upload(self, store, bucket, prefix):
        s3 = self.client()
        with contextlib.suppress(s3.exceptions.BucketAlreadyOwnedByYou):
            s3.create_bucket(Bucket=bucket)
        for path in store.rglob("*"):
            if path.is_file():
                key = f"{prefix}/{path.relative_to(store)}"
                s3.put_object(Bucket=bucket, Key=key, Body=path.read_bytes())
        return f"s3://{bucket}/{prefix}"


class Azurite:
    account, key = "tester", base64.b64encode(b"not a real key").decode()

    def __init__(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/{self.account}"
        command = [find(str(PROJECT / "build/azurite/node_modules/.bin/azurite-blob"))]
        command += ["--disableTelemetry", "--inMemoryPersistence", "--silent"]
        command += ["--blobHost", "127.0.0.1", "--blobPort", str(port)]
        settings = environment(AZURITE_ACCOUNTS=f"{self.account}:{self.key}")
        self.running = listening(command, port, settings)

    def signature(self, permissions):
        fields = {"sp": permissions, "ss": "b", "srt": "sco", "se": "2099-01-01T00:00:00Z"}
        text = "{0}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n2019-12-12\n".format(self.account, **fields)
        digest = hmac.digest(base64.b64decode(self.key), text.encode(), "sha256")
        return urlencode(fields | {"sv": "2019-12-12", "sig": base64.b64encode(digest)})

    def put(self, path, body, headers):
        url = f"{self.url}/{path}&{self.signature('wc')}"
        headers["Content-Type"] = "application/octet-stream"
        urlopen(Request(url, body, headers, method="PUT")).close()

    def delete(self, path):
        urlopen(Request(f"{self.url}/{quote(path)}?{self.signature('d')}", method="DELETE")).close()

    def upload(self, store, container, prefix, public=False):
        access = {"x-ms-blob-public-access": "container"} if public else {}
        self.put(f"{container}?restype=container", b"", access)
        for path in filter(os.path.isfile, store.rglob("*")):
            key = quote(f"{container}/{prefix}/{path.relative_to(store)}")
            self.put(f"{key}?timeout=60", path.read_bytes(), {"x-ms-blob-type": "BlockBlob"})
        return f"az://{container}/{prefix}"
