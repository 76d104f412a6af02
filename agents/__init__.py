"""The stages: an event in, events out."""
