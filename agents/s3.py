"""S3 and servers like it. A URI is s3://bucket/key, with the key as it is: nothing is escaped."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from docsluice.schemas.states import SetupError, Unavailable

SCHEME = "s3://"
# These are about one object, or one prefix. Any other error is about the service or the credentials.
REFUSALS = frozenset({"NoSuchKey", "NoSuchBucket", "AccessDenied", "InvalidObjectState", "KeyTooLongError", "403"})


class Refused(Exception):
    """The server works, and will not give this. The message is S3's error code."""


def objects(uri: str, endpoint: str) -> Iterator[dict[str, Any]]:
    """The objects under a prefix, or the one object that `uri` names."""
    with _client(endpoint) as client:
        bucket, key, _ = client.split_path(uri)
        found = list(_under(client, bucket, f"{key}/" if key else ""))
        if key and not found:
            with suppress(FileNotFoundError):
                found = [client.info(uri)]
    return (entry for entry in found if entry["type"] == "file" and not entry["name"].endswith("/"))


def _under(client: Any, bucket: str, prefix: str) -> Iterator[dict[str, Any]]:
    """Not s3fs's `find`, whose time grows with the square of the number of folders."""
    resume: dict[str, str] = {}
    while True:
        page = client.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, **resume)
        for entry in page.get("Contents", ()):
            yield entry | {"name": f"{bucket}/{entry['Key']}", "size": entry["Size"], "type": "file"}
        if not page.get("IsTruncated"):
            return
        resume = {"ContinuationToken": page["NextContinuationToken"]}


def read(uri: str, endpoint: str, size: int, seconds: float) -> bytes:
    """At most `size` bytes. They come in one request, and so from one version of the object."""
    try:
        with _client(endpoint) as client:
            data: bytes = client.cat_file(uri, start=0, end=size, timeout=seconds)
    except _Empty:
        return b""
    return data


class _Empty(Exception):
    pass


@contextmanager
def _client(endpoint: str) -> Iterator[Any]:
    try:
        from botocore.exceptions import NoCredentialsError, ParamValidationError
        from s3fs import S3FileSystem
    except ImportError:
        raise SetupError("s3:// needs an extra: pip install '.[s3]' in docsluice's folder") from None
    # s3fs tries five times itself.
    once = {"retries": {"total_max_attempts": 1}}
    try:
        yield S3FileSystem(endpoint_url=endpoint or None, use_listings_cache=False, config_kwargs=once)
    except NoCredentialsError:
        raise Unavailable("no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY") from None
    except ParamValidationError:
        raise Refused("not a valid bucket and key") from None
    except MemoryError:
        raise
    except Exception as error:  # from s3fs, botocore or aiohttp, which share no base class
        code = getattr(error.__cause__ or error, "response", None) or {}
        code = code.get("Error", {}).get("Code") if isinstance(code, dict) else None
        if code == "InvalidRange":
            raise _Empty from None
        if code in REFUSALS:
            raise Refused(code) from None
        problem = f"S3 answered {code}" if code else f"cannot reach S3 ({type(error).__name__})"
        raise Unavailable(f"{problem}: check s3_endpoint and the AWS_* variables") from None
