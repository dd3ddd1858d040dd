"""How files tell a model's proposals from a person's work."""
