"""Sizes past which a file is refused as `too_large`."""

MAX_FILE_BYTES = 1 << 30
MAX_EXPANDED_BYTES = 2 << 30
MAX_NESTING = 200
