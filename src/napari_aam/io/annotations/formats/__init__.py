"""One module for each annotation format, with `decode(bytes)` and `encode(records)`."""
