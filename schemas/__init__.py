"""Events, states, the document model and settings."""
