"""Qt widgets. They show the controllers' state and call their methods."""
