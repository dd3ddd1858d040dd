"""Annotations of volumes: label volumes, and files of 3D landmarks."""
