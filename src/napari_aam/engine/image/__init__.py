"""Pixels as the search sees them: pyramids, warps and features."""
