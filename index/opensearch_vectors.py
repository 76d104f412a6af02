"""Embeddings on OpenSearch. Only an index that holds some needs the k-NN plug-in.

Whether an index can have a neighbour graph is fixed when it is created. One created with embeddings off is searched
exactly instead: slower, with the same results.
"""

from typing import NamedTuple

from opensearchpy import OpenSearch, RequestError

from docsluice.index.opensearch_client import translating_errors
from docsluice.index.opensearch_layout import Json
from docsluice.schemas.states import SetupError

MOST_NEIGHBOURS = 10_000


class VectorField(NamedTuple):
    dimensions: int
    has_graph: bool


def find(client: OpenSearch, index: str) -> VectorField | None:
    with translating_errors():
        [found] = client.indices.get_mapping(index=index).values()
    mapping = found["mappings"]["properties"].get("embedding")
    return VectorField(mapping["dimension"], "method" in mapping) if mapping else None


def prepare(client: OpenSearch, index: str, dimensions: int) -> None:
    """Map the field, if this is the first vector. Unmapped, vectors would be stored and never found."""
    if not (field := find(client, index)):
        with translating_errors():
            [found] = client.indices.get_settings(index=index, flat_settings=True).values()
            mapping: Json = {"type": "knn_vector", "dimension": dimensions}
            if found["settings"].get("index.knn") == "true":
                mapping["method"] = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
            try:
                client.indices.put_mapping(index=index, body={"properties": {"embedding": mapping}})
            except RequestError as error:
                raise SetupError(f"OpenSearch takes no vectors ({error.error}): install its k-NN plug-in") from None
    elif field.dimensions != dimensions:
        raise SetupError(
            f"the index holds vectors of {field.dimensions} dimensions, and the embedding model gives {dimensions}: "
            "go back to the earlier model, or send the documents to a new DOCSLUICE_NAME"
        )


def query(field: VectorField, vector: list[float], limit: int, among: Json) -> Json:
    """The filter stands inside the clause: applied afterwards, it would let hidden revisions crowd out live ones."""
    if field.has_graph:
        return {"knn": {"embedding": {"vector": vector, "k": min(limit, MOST_NEIGHBOURS), "filter": among}}}
    parameters = {"field": "embedding", "query_value": vector, "space_type": "cosinesimil"}
    return {"script_score": {"query": among, "script": {"lang": "knn", "source": "knn_score", "params": parameters}}}
