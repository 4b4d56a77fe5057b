"""The servers that stand for S3: nginx alone, or the simulator where nginx cannot do the job."""

import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import simulator
import stores
import tls_front
from line import LOOPBACK, Route

DELAY = (0.05, 0.1)  # seconds to the first byte, least and most
STALL = 10  # seconds
REQUESTS_ON_A_CONNECTION = 100  # S3 closes it after about as many
SIMULATED_S3: dict[str, Any] = {"delay": DELAY, "rate": 90e6}

CONFIG = """
load_module /usr/lib/nginx/modules/ndk_http_module.so;
load_module /usr/lib/nginx/modules/ngx_http_lua_module.so;
daemon off; master_process off; pid {folder}/pid; error_log stderr crit;
pcre_jit on; worker_rlimit_nofile 8192;
events {{ worker_connections 8192; }}
http {{
    log_format sizes '$body_bytes_sent $request_uri';
    access_log {folder}/requests sizes;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{
        listen {address}:{port} {ssl} backlog=4096;
        ssl_certificate {certificate.path}; ssl_certificate_key {certificate.key};
        ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
        ssl_session_cache builtin; keepalive_requests {requests};
        root {root}; default_type application/octet-stream;
        sendfile on; max_ranges 1; limit_rate 90m; send_timeout 10m;
        {rewrites}
        lua_check_client_abort on;
        access_by_lua_block {{
            local stall = math.random() < {stalling} and {stall} or 0
            ngx.sleep(stall + {least} + ({most} - {least}) * math.random())
        }}
        location / {{
            if ($args ~ list-type=) {{ {listing}; }}
            try_files $uri @absent;
        }}
        location @absent {{ return 404 "<Error><Code>NoSuchKey</Code></Error>"; }}
    }}
}}
"""


@dataclass
class Answer:
    path: str
    sent: int


class Server(Protocol):
    url: str
    route: Route

    def answers(self) -> list[Answer]:
        """Those since the last call."""

    def cpu(self) -> float: ...

    def close(self) -> None: ...


def cpu_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


class Nginx:
    """Serves the stores' files itself. It passes requests for listings on to a simulator."""

    def __init__(
        self,
        root: Path,
        certificate: tls_front.Certificate,
        is_plain: bool,
        *,
        route: Route = LOOPBACK,
        delay: tuple[float, float] = DELAY,
        stalling: float = 0,  # the share of requests
        lister: simulator.Client | None = None,
    ) -> None:
        self.route, port = route, tls_front.free_port()
        self.url = f"{'http' if is_plain else 'https'}://{route.address}:{port}"
        self.folder = Path(tempfile.mkdtemp(prefix="zarrfs-benchmark-"))
        config, self.log_path = self.folder / "nginx.conf", self.folder / "requests"
        config.write_text(
            CONFIG.format(
                folder=self.folder,
                address=route.address,
                port=port,
                ssl="" if is_plain else "ssl",
                certificate=certificate,
                requests=REQUESTS_ON_A_CONNECTION,
                root=root,
                rewrites="".join(f'rewrite "{a}" {b};' for a, b in stores.REWRITES.items()),
                stalling=stalling,
                stall=STALL,
                least=delay[0],
                most=delay[1],
                listing=f"proxy_pass {lister.url}" if lister else "return 403",
            )
        )
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        self.process = subprocess.Popen([*route.at_server, nginx, "-e", "stderr", "-c", config])
        while not (self.folder / "pid").exists():  # it is written once nginx listens
            assert self.process.poll() is None, "nginx did not start"
            time.sleep(0.01)
        self.log = self.log_path.open()

    def answers(self) -> list[Answer]:
        """A request is logged when it ends, or when its client hangs up."""
        return [Answer(path, int(sent)) for sent, path in map(str.split, self.log.readlines())]

    def cpu(self) -> float:
        return cpu_seconds(self.process.pid)

    def close(self) -> None:
        with self.process, self.log:
            self.process.kill()
        shutil.rmtree(self.folder)


class SharedLink:
    """The simulator, with one rate for all connections together. nginx limits only each one."""

    def __init__(
        self, root: Path, certificate: tls_front.Certificate, is_plain: bool, rate: float
    ) -> None:
        self.simulator = simulator.Client(root)
        self.simulator.script(**SIMULATED_S3, link_rate=rate)
        folder = certificate.path.parent
        self.front = tls_front.TlsFront(folder, self.simulator.port, certificate, is_logged=False)
        self.url, self.route = self.simulator.url if is_plain else self.front.url, LOOPBACK

    def answers(self) -> list[Answer]:
        return [Answer(request.path, request.sent) for request in self.simulator.requests()]

    def cpu(self) -> float:
        return cpu_seconds(self.simulator.process.pid) + cpu_seconds(self.front.process.pid)

    def close(self) -> None:
        self.front.close()
        self.simulator.close()
