"""A real MinIO, and a proxy before it that injects S3's faults."""

import http.client
import json
import os
import socket
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3

from programs import wait_for

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "photoray", "AWS_SECRET_ACCESS_KEY": "photoray-tests", "AWS_REGION": "us-east-1"}
KEY_SECONDS = 4


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Minio:
    def __init__(self, folder, **settings):
        self.folder, self.port, self.settings = folder, free_port(), settings
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        user, password, _ = CREDENTIALS.values()
        settings = {
            "MINIO_ROOT_USER": user,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        self.process = subprocess.Popen(
            ["minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}", str(self.folder)],
            env=os.environ | settings | self.settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(self._is_ready)

    def _is_ready(self):
        try:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        except OSError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()


class KeyVendor(ThreadingHTTPServer):
    """Hands out MinIO's temporary keys the way that EKS Pod Identity hands out AWS's. `environment` points at it."""

    def __init__(self, minio, region):
        super().__init__(("127.0.0.1", 0), _Vend)
        user, password, _ = CREDENTIALS.values()
        self.sts = boto3.Session(user, password, region_name=region).client("sts", endpoint_url=minio.url)
        self.environment = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{self.server_port}/keys"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def new_keys(self):
        """MinIO's shortest session is 15 minutes, so a session policy has it refuse the keys sooner."""
        expiry = (datetime.now(UTC) + timedelta(seconds=KEY_SECONDS)).strftime("%Y-%m-%dT%H:%M:%SZ")
        until = {"DateLessThan": {"aws:CurrentTime": expiry}}
        rule = {"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*", "Condition": until}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        session = self.sts.assume_role(RoleArn="arn:minio:iam:::role/tests", RoleSessionName="tests", Policy=policy)
        return session["Credentials"] | {"Expiration": expiry}


class _Vend(BaseHTTPRequestHandler):
    def do_GET(self):
        keys = self.server.new_keys()
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(keys | {"Token": keys["SessionToken"]}).encode())


class FaultyProxy(ThreadingHTTPServer):
    """`fault(method, path)` may return a status and an S3 error code to answer with."""

    def __init__(self, minio):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.minio, self.fault, self.requests = minio, lambda method, path: None, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        if fault := self.server.fault(self.command, self.path):
            status, data = fault[0], f"<Error><Code>{fault[1]}</Code></Error>".encode()
            headers = [("Content-Length", len(data))]
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.server.minio.port)
            connection.request(self.command, self.path, body, dict(self.headers))
            answer = connection.getresponse()
            status, headers, data = answer.status, answer.getheaders(), answer.read()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward
