"""What is particular to three dimensions. Points are (x, y, z) in world coordinates throughout."""
