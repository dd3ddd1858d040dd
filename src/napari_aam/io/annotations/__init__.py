"""Annotation files, and which image each belongs to."""
