"""Pure decisions. A gate passes only on an explicit, known, positive value."""
