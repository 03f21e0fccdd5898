"""Which URIs the server reads. Every file, bucket and web server here is the test's own."""

import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from photoray.errors import UsageError
from photoray.serve.problems import Refusal
from photoray.serve.settings import Limits
from photoray.serve.uris import AllowedUris

LARGE = bytes((1 << 20) + 1)


def allowing(*prefixes):
    return AllowedUris(list(map(str, prefixes)), Limits(max_upload_mb=1))


def code(uris, uri):
    with pytest.raises(Refusal) as refused:
        uris.read(str(uri))
    return refused.value.code


@pytest.fixture
def inside(tmp_path):
    for folder in ("open", "open-not"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.jpg").write_text(folder)
    return tmp_path / "open"


class Site(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response_only(200 if self.path == "/open/a.tar" else 404)
        self.end_headers()

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/open/a.tar":
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.send_response_only(206)
            self.end_headers()
            self.wfile.write(self.server.shard[first : last + 1])
            return
        self.send_response_only({"/open/moved": 302, "/open/gone": 404, "/open/broken": 500}.get(self.path, 200))
        self.send_header("Location", "/private/a.jpg")
        self.end_headers()
        self.wfile.write(LARGE if "large" in self.path else b"photo")


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_nothing_is_allowed_by_default(inside, site):
    assert code(allowing(), inside / "a.jpg") == code(allowing(), f"{site.url}/open/a.jpg") == 403
    assert site.asked == []


def test_files_and_links_within_a_folder_are_read(inside):
    (inside / "link.jpg").symlink_to("a.jpg")
    for uri in (inside / "a.jpg", inside / "link.jpg", (inside / "a.jpg").as_uri()):
        assert allowing(inside).read(str(uri)) == b"open"


def test_no_path_leads_out_of_a_folder_or_tells_what_is_there(inside, monkeypatch):
    monkeypatch.chdir(inside)
    (inside / "file").symlink_to("../open-not/a.jpg")
    (inside / "folder").symlink_to("../open-not")
    endings = ["-not/a.jpg", "-not/absent", "/../open-not/a.jpg", "/file", "/folder/a.jpg", "/folder/absent", "/a\0"]
    for uri in [*(f"{inside}{ending}" for ending in endings), f"file://{inside}/%2e%2e/open-not/a.jpg", "a.jpg"]:
        assert code(allowing(inside), uri) == 403, uri


def test_a_link_that_appears_after_the_check_is_not_followed(inside, monkeypatch):
    uris = allowing(inside)
    (inside / "folder").symlink_to("../open-not")
    monkeypatch.setattr(os.path, "realpath", str)  # as it was a moment before
    assert code(uris, inside / "folder/a.jpg") == 404


def test_only_ordinary_files_of_bounded_size_are_read(inside):
    os.mkfifo(inside / "pipe")
    (inside / "folder").mkdir()
    (inside / "large").write_bytes(LARGE)
    names = ("pipe", "folder", "absent", "x" * 300, "large")
    assert [code(allowing(inside), inside / name) for name in names] == [404, 404, 404, 404, 413]


def test_a_web_prefix_is_read_without_following_redirects(site):
    uris = allowing(f"{site.url}/open")
    assert uris.read(f"{site.url}/open/a%20b.jpg?signature=a%2Fb/..") == b"photo"
    names = ("moved", "gone", "broken", "large")
    assert [code(uris, f"{site.url}/open/{name}") for name in names] == [403, 404, 503, 413]
    assert "/private/a.jpg" not in site.asked


def test_no_url_leads_out_of_a_web_prefix(site):
    steps = ("..", "%2e%2e", "%252e%252e", "..;", "x\\..\\..", "..%2f", "a::file:")
    for ending in ["-not/a.jpg", "/..?x", *(f"/{step}/private/a.jpg" for step in steps)]:
        assert code(allowing(f"{site.url}/open"), f"{site.url}/open{ending}") == 403, ending
    assert code(allowing(site.url), f"{site.url}@{site.url.removeprefix('http://')}/a.jpg") == 403
    assert site.asked == []


@pytest.mark.slow
def test_a_bucket_prefix_is_read_and_never_left(bucket):
    for key, body in {"open/a.jpg": b"photo", "open/large": LARGE, "open-not/a.jpg": b"private"}.items():
        bucket.put_object(Key=key, Body=body)
    uris = allowing(f"{bucket.url}/open/")
    assert uris.read(f"{bucket.url}/open/a.jpg") == b"photo"
    keys = ("open/large", "open/absent", "open-not/a.jpg", "open/../open-not/a.jpg", "open/a?/../../open-not/a.jpg")
    assert [code(uris, f"{bucket.url}/{key}") for key in keys] == [413, 404, 403, 403, 403]


@pytest.mark.parametrize("prefix", ["", "/no/such/folder", "https://", "sftp://localhost/a", "http://me@localhost/"])
def test_a_prefix_that_cannot_be_kept_to_is_refused(prefix):
    with pytest.raises(UsageError, match="Cannot allow"):
        allowing(prefix)


def test_members_of_an_allowed_shard_are_read_wherever_it_lies(inside, site, bucket):
    (inside / "large").write_bytes(LARGE)
    (inside / "link.jpg").symlink_to("../open-not/a.jpg")
    with tarfile.open(inside / "a.tar", "w") as tar:
        for name in ("a.jpg", "large", "link.jpg"):
            tar.add(inside / name, f"day/{name}")
    site.shard = (inside / "a.tar").read_bytes()
    bucket.put_object(Key="open/a.tar", Body=site.shard)
    for prefix in (inside, f"{site.url}/open", f"{bucket.url}/open"):
        uris = allowing(prefix)
        assert uris.read(f"{prefix}/a.tar/day/a.jpg") == b"open"
        names = ("a.tar/day/large", "a.tar/day/link.jpg", "a.tar/../../open-not/a.jpg", "../open-not/a.tar/day/a.jpg")
        assert [code(uris, f"{prefix}/{name}") for name in names] == [413, 404, 404, 403]
