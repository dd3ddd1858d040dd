"""Shapes, templates, poses, distances, splines and meshes (paper, 2.1, 2.2 and 3.1 to 3.3)."""
