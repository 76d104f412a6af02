"""The steps that ask a model: table refinement, cards, review and embeddings."""
