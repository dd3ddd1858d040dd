"""The dock's tabs, one file a step."""
