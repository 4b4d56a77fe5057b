"""MinIO on loopback: a real S3 server, which ends TLS itself and checks every signature."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import botocore.config
import botocore.session
import numpy as np
import xarray

import tls_front
from results import Result
from rig import Rig, start_clock

USER, SECRET, BUCKET = "benchmark", "not-a-real-secret", "stores"


class Minio:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.folder, port = rig, rig.folder / "minio", tls_front.free_port()
        self.url = f"https://127.0.0.1:{port}"
        certificates = self.folder / "certificates"
        certificates.mkdir(parents=True, exist_ok=True)
        shutil.copy(rig.certificate.path, certificates / "public.crt")
        shutil.copy(rig.certificate.key, certificates / "private.key")
        settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_CI_CD": "on"}
        settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        command = [f"{sys.prefix}/bin/minio", "server", "--certs-dir", str(certificates)]
        command += ["--address", f"127.0.0.1:{port}", str(self.folder / "data")]
        self.process = subprocess.Popen(
            command, env=os.environ | settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while not tls_front.is_listening(port):
            assert self.process.poll() is None, "MinIO did not start"
            time.sleep(0.05)
        self.client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.url,
            aws_access_key_id=USER,
            aws_secret_access_key=SECRET,
            config=botocore.config.Config(retries={"max_attempts": 9}),
        )
        with contextlib.suppress(self.client.exceptions.BucketAlreadyOwnedByYou):
            self.client.create_bucket(Bucket=BUCKET)

    def upload(self, store: str) -> None:
        def put(path: Path) -> None:
            key = str(path.relative_to(self.rig.stores))
            self.client.put_object(Bucket=BUCKET, Key=key, Body=path.read_bytes())

        done = self.folder / f"{store}.uploaded"
        if not done.exists():
            files = filter(Path.is_file, (self.rig.stores / f"{store}.zarr").rglob("*"))
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(put, files))
            done.touch()

    def cdo_timmean(self, store: str) -> Callable[[], Result]:
        """Uploads the store, and returns the contender, whose mean must equal xarray's."""
        self.upload(store)
        rig, output = self.rig, self.folder / "mean.nc"
        stored = xarray.open_zarr(rig.stores / f"{store}.zarr", mask_and_scale=False)["v"]
        truth = stored.astype("f8").mean("time").to_numpy()
        command = ["env", f"AWS_ACCESS_KEY_ID={USER}", f"AWS_SECRET_ACCESS_KEY={SECRET}"]
        command += [str(rig.zarrfs), "-f", f"s3://{BUCKET}/{store}.zarr", str(rig.mountpoint)]

        def run() -> Result:
            with rig.mounted([*command, "--endpoint-url", self.url, "--region", "us-east-1"]):
                start = start_clock()
                maps = rig.mountpoint / "maps.nc"
                subprocess.run(["cdo", "-s", "-b", "F64", "timmean", maps, output], check=True)
                result = rig.finish(Result(time.perf_counter() - start, 0, 0))
                stats = rig.stats()
            result.requests, result.sent = stats["requests"], stats["downloaded_bytes"]
            with xarray.open_dataset(output) as mean:
                assert np.array_equal(mean["v"][0], truth)
            return result

        return run

    def close(self) -> None:
        with self.process:
            self.process.kill()
