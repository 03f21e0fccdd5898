"""Chromium, and a server on loopback for it to visit."""

import contextlib
import os
import shutil
import threading

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from programs import wait_for
from s3_servers import free_port

_QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


def program(name):
    """The path of a program that CI installs."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; .ci/run installs it")
    return path


@contextlib.contextmanager
def chromium():
    path = program("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET.split()) as browser,
    ):
        yield browser


@contextlib.contextmanager
def listening(app):
    """The application's address."""
    server = uvicorn.Server(uvicorn.Config(app, port=free_port(), log_level="warning"))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_for(lambda: server.started)
    yield f"http://127.0.0.1:{server.config.port}/"
    server.should_exit = True
    thread.join()
