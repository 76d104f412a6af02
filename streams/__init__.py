"""Moving events: topics, the Faust worker, the embedded driver, scanning, replay and metrics."""
