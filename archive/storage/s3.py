"""Objects in S3 or a compatible service, through boto3's credential chain and endpoint settings."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from boto3.exceptions import Boto3Error, S3UploadFailedError
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectionClosedError,
    CredentialRetrievalError,
    IncompleteReadError,
    NoCredentialsError,
    PartialCredentialsError,
    ResponseStreamingError,
    TokenRetrievalError,
)
from botocore.exceptions import ConnectionError as UnreachableError
from s3transfer.exceptions import S3DownloadFailedError

from ...errors import PhotoError, PhotorayError
from .s3_listing import Page, list_in_parallel, parse_page
from .store import File, Store, Walk, patience

_BAD_CREDENTIALS = {
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "InvalidTokenId",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
}
_NO_CREDENTIALS = (NoCredentialsError, PartialCredentialsError, CredentialRetrievalError, TokenRetrievalError)
_ADVICE = {
    "InvalidObjectState": "it is in cold storage; restore it",
    "NoSuchKey": "it is no longer there",
    "NoSuchBucket": "there is no such bucket",
}
_FAULTS = (BotoCoreError, ClientError)
_PAGE_SIZE, _PAGES_AT_ONCE = 1000, 32


def _split(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.split("://", 1)[1].partition("/")
    return bucket, key


def _code(error: Exception) -> str:
    return error.response.get("Error", {}).get("Code", "") if isinstance(error, ClientError) else ""


def _reason(error: Exception) -> str:
    """Why a request failed. Raises if the credentials are at fault, since no other request can succeed."""
    code = _code(error)
    if code in _BAD_CREDENTIALS or isinstance(error, _NO_CREDENTIALS):
        raise PhotorayError(
            f"S3 credentials are missing, wrong or expired ({code or error}). Renew them and run again."
        ) from error
    # Error texts are grouped by reason, so the object's own URL is left out.
    return _ADVICE.get(code) or (f"S3 answered {code}" if code else re.sub(r':? "http.*"', "", str(error)))


def _patiently(request: Callable[..., Any], **arguments: Any) -> Any:
    """Waits out an outage. If it lasts, the run ends, rather than blaming every photo in turn."""
    deadline = time.monotonic() + patience()
    while True:
        try:
            return request(**arguments)
        except (UnreachableError, ConnectionClosedError, ResponseStreamingError, IncompleteReadError) as error:
            if time.monotonic() < deadline:
                time.sleep(1)
            elif isinstance(error, UnreachableError):
                raise PhotorayError(f"S3 cannot be reached: {error}") from error
            else:
                raise


def s3_file(bucket: str, key: str, size: int, etag: str) -> File:
    return File(f"s3://{bucket}/{key}", size, f"{size}-" + etag.strip('"'))


class S3Store(Store):
    def __init__(self) -> None:
        core = botocore.session.get_session()
        # Parsing dates, which we never use, is much of the cost of a response.
        core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=str)
        attempts = core.get_config_variable("max_attempts") or 6
        retries: Any = {"mode": "standard", "total_max_attempts": attempts}
        try:
            # Every other AWS library puts AWS_REGION first; botocore reads only AWS_DEFAULT_REGION.
            self._session = boto3.Session(botocore_session=core, region_name=os.environ.get("AWS_REGION") or None)
            self._client = self._session.client(
                "s3", config=Config(retries=retries, max_pool_connections=128, connect_timeout=10, read_timeout=30)
            )
        except (BotoCoreError, ValueError) as error:
            raise PhotorayError(f"Cannot set up S3 access: {error}") from error
        self._client.meta.events.register("before-parse.s3.ListObjectsV2", parse_page)

    def canonical(self, location: str) -> str:
        bucket, key = _split(location)
        return f"s3://{bucket}/{key}".rstrip("/")

    def stat(self, uri: str) -> File | None:
        bucket, key = _split(uri)
        if not key:
            return None
        try:
            head = _patiently(self._client.head_object, Bucket=bucket, Key=key)
        except _FAULTS as error:
            if _code(error) == "404":
                return None
            raise PhotoError(f"cannot be read: {_reason(error)}", transient=True) from error
        return s3_file(bucket, key, head["ContentLength"], head["ETag"])

    def is_folder(self, uri: str) -> bool:
        request = {"Prefix": _split(uri + "/")[1], "MaxKeys": 1}
        page = self._page(uri, request)
        while page.token and not page.entries:  # as where a versioned bucket has many deleted objects
            page = self._page(uri, request | {"ContinuationToken": page.token})
        return bool(page.entries)

    def walk(self, folder: str, gaps: Walk) -> Iterator[File]:
        bucket, prefix = _split(folder + "/")
        # A directory bucket lists in no order, and only whole folders.
        at_once = 1 if bucket.endswith("--x-s3") else _PAGES_AT_ONCE
        for entries in list_in_parallel(lambda request: self._page(folder, request), prefix, at_once):
            yield from [s3_file(bucket, *entry) for entry in entries if not entry.key.endswith("/")]

    def _page(self, folder: str, request: dict[str, Any]) -> Page:
        request = {"Bucket": _split(folder)[0], "MaxKeys": _PAGE_SIZE} | request
        try:
            response = _patiently(self._client.list_objects_v2, **request)
        except _FAULTS as error:
            raise PhotorayError(f"Cannot list {folder}: {_reason(error)}.") from error
        if "Page" not in response:
            raise PhotorayError(f"Cannot list {folder}: the answer is not a whole S3 listing. Check the endpoint.")
        return response["Page"]

    def read(self, uri: str, start: int = 0, length: int | None = None) -> bytes:
        bucket, key = _split(uri)
        part = {} if length is None else {"Range": f"bytes={start}-{start + length - 1}"}
        try:
            return _patiently(lambda: self._client.get_object(Bucket=bucket, Key=key, **part)["Body"].read())
        except _FAULTS as error:
            if _code(error) == "InvalidRange":
                return b""
            raise PhotoError(f"cannot be read: {_reason(error)}", transient=True) from error

    @contextmanager
    def fetched(self, uri: str) -> Iterator[Path]:
        bucket, key = _split(uri)
        with tempfile.TemporaryDirectory() as folder:
            try:
                _patiently(self._client.download_file, Bucket=bucket, Key=key, Filename=f"{folder}/copy")
            except (*_FAULTS, Boto3Error, S3DownloadFailedError) as error:
                raise PhotoError(f"cannot be read: {_reason(error)}", transient=True) from error
            yield Path(folder, "copy")

    @contextmanager
    def drafting(self, uri: str) -> Iterator[Path]:
        bucket, key = _split(uri)
        try:
            with tempfile.NamedTemporaryFile() as draft:
                yield Path(draft.name)
                _patiently(self._client.upload_file, Filename=draft.name, Bucket=bucket, Key=key)
        except (*_FAULTS, S3UploadFailedError, OSError) as error:
            raise PhotorayError(f"Cannot write {uri}: {_reason(error)}.") from error

    def delete(self, uri: str) -> None:
        bucket, key = _split(uri)
        try:
            _patiently(self._client.delete_object, Bucket=bucket, Key=key)
        except _FAULTS as error:
            raise PhotorayError(f"Cannot delete {uri}: {_reason(error)}.") from error

    def lance_options(self) -> dict[str, str]:
        try:
            credentials = self._session.get_credentials()
            if credentials is None:
                raise NoCredentialsError
            keys = credentials.get_frozen_credentials()
        except _FAULTS as error:
            raise PhotorayError(f"Cannot set up S3 access: {_reason(error)}") from error
        options = {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
        if keys.token:
            options["aws_session_token"] = keys.token
        endpoint = self._client.meta.endpoint_url
        # For AWS itself Lance asks the bucket for its region, which the session's may not match.
        if not endpoint.endswith(".amazonaws.com"):
            region = self._session.region_name or "us-east-1"
            options |= {"aws_endpoint": endpoint, "aws_region": region, "allow_http": "true"}
        return options
