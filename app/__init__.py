"""Puts documents into a search index, and lets through only what is readable and complete."""
