"""Principal components, the elastic shape prior and the evidence that it weighs."""
