"""The connection to OpenSearch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import opensearchpy
import orjson

from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable


class _Orjson(opensearchpy.JSONSerializer):
    def loads(self, s: str) -> Any:
        return orjson.loads(s)


def connect(settings: Settings) -> opensearchpy.OpenSearch:
    return opensearchpy.OpenSearch(
        settings.opensearch,
        http_auth=(settings.opensearch_user, settings.opensearch_password) if settings.opensearch_user else None,
        verify_certs=settings.opensearch_verify,
        ca_certs=settings.opensearch_ca or None,
        serializer=_Orjson(),
        timeout=60,
        max_retries=0,
        pool_maxsize=32,
    )


@contextmanager
def translating_errors() -> Iterator[None]:
    """A reply's own reason may quote a document, so only its status and type go into the message."""
    try:
        yield
    except opensearchpy.SSLError as error:
        raise SetupError(f"TLS with OpenSearch failed ({error.error}): check opensearch_ca and the URL") from None
    except opensearchpy.AuthenticationException:
        raise SetupError("OpenSearch refused the credentials: check opensearch_user and opensearch_password") from None
    except opensearchpy.ConnectionError as error:
        raise Unavailable(f"cannot reach OpenSearch ({type(error.info).__name__})") from None
    except opensearchpy.TransportError as error:
        raise Unavailable(f"OpenSearch answered {error.status_code} {str(error.error)[:60]}") from None
    except opensearchpy.OpenSearchException as error:
        raise Unavailable(f"OpenSearch gave an incomplete answer ({type(error).__name__})") from None
