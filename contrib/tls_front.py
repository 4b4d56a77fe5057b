"""nginx on loopback, ending TLS in front of the simulator as an object store's front end does."""

import os
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")

CONFIG = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors;
worker_rlimit_nofile 8192;
events {{ worker_connections 8192; }}
http {{
    log_format sessions '$connection $ssl_session_reused $server_addr';
    access_log {log};
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    upstream simulator {{ server 127.0.0.1:{upstream}; keepalive 1024; }}
    server {{
        {listen}
        ssl_certificate {certificate}; ssl_certificate_key {key};
        ssl_protocols {protocol}; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
        ssl_session_cache builtin; keepalive_requests {requests};
        location / {{
            proxy_pass http://simulator; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Connection ""; proxy_set_header Host $http_host;
        }}
    }}
}}
"""


@dataclass
class Certificate:
    path: Path
    key: Path


@dataclass(frozen=True)
class Connection:
    number: int
    is_resumed: bool
    address: str


def make_certificate(folder: Path, name: str = "IP:127.0.0.1") -> Certificate:
    """One that signs itself, on the curve P-256."""
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificate(folder / "certificate.pem", folder / "key.pem")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", f"/CN={folder.name}", "-addext", f"subjectAltName={name}"]
    command += ["-keyout", str(made.key), "-out", str(made.path)]
    subprocess.run(command, check=True, capture_output=True)
    return made


def make_bundle(path: Path, *certificates: Path) -> Path:
    """The system's whole bundle and these. A bundle of one would hide what it costs to parse."""
    path.write_text("".join(part.read_text() for part in [SYSTEM_BUNDLE, *certificates]))
    return path


def free_port() -> int:
    """A port left in TIME_WAIT: for a minute, only a server that asks for it by number gets it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class TlsFront:
    def __init__(
        self,
        folder: Path,
        upstream: int,
        certificate: Certificate,
        *,
        port: int = 0,
        addresses: tuple[str, ...] = ("127.0.0.1",),
        protocol: str = "TLSv1.3",
        requests: int = 100,  # on one connection; S3 closes it after about as many
        is_logged: bool = True,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.log = port or free_port(), folder / "sessions"
        self.url = f"https://127.0.0.1:{self.port}"
        self.log.write_text("")
        config = folder / "nginx.conf"
        config.write_text(
            CONFIG.format(
                folder=folder,
                log=f"{self.log} sessions" if is_logged else "off",
                upstream=upstream,
                listen="".join(f"listen {a}:{self.port} ssl backlog=4096;" for a in addresses),
                certificate=certificate.path,
                key=certificate.key,
                protocol=protocol,
                requests=requests,
            )
        )
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        self.process = subprocess.Popen([nginx, "-e", os.devnull, "-c", config])
        while not is_listening(self.port):
            assert self.process.poll() is None, "nginx did not start"
            time.sleep(0.01)

    def connections(self) -> set[Connection]:
        """Those that have carried a request."""
        rows = map(str.split, self.log.read_text().splitlines())
        return {Connection(int(number), reused == "r", address) for number, reused, address in rows}

    def close(self) -> None:
        with self.process:
            self.process.kill()
