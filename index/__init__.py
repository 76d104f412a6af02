"""OpenSearch and SQLite behind one interface."""
