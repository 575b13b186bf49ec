"""One module for each measurement. Each checks what was stored, and fails if that is wrong."""
