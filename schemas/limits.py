"""Sizes past which a file is refused as `too_large`."""

MAX_FILE_BYTES = 1 << 30
MAX_EXPANDED_BYTES = 2 << 30
MAX_NESTING = 200
MAX_BODY_BYTES = 256 << 20  # one expanded part of a text document or slide deck, which is held in memory whole
MAX_TABLE_CELLS = 20_000_000  # in one table of such a document or of a web page, counting merged cells
