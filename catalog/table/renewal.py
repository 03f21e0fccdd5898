"""Letting Lance renew temporary keys by itself.

A dataset otherwise keeps the keys that it was opened with, which a server's snapshot or a long scan outlives.
Lance's one way to ask for new ones is a namespace's `describe_table`.
"""

import time

from lance.namespace import DescribeTableRequest, DescribeTableResponse, LanceNamespace

from ...archive.storage import store_for

# Asking is cheap: boto3 keeps the keys, and fetches new ones only when they are about to expire.
_ASK_AGAIN_MILLIS = 500


class RenewingKeys(LanceNamespace):
    def __init__(self, uri: str) -> None:
        self._uri = uri

    def namespace_id(self) -> str:
        return f"photoray {self._uri}"

    def options(self) -> dict[str, str]:
        expiry = time.time_ns() // 1_000_000 + _ASK_AGAIN_MILLIS
        return store_for(self._uri).lance_options() | {"expires_at_millis": str(expiry), "refresh_offset_millis": "0"}

    def describe_table(self, request: DescribeTableRequest) -> DescribeTableResponse:
        return DescribeTableResponse(location=self._uri, storage_options=self.options())
