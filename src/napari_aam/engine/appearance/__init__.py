"""The paper's texture and combined models (2.3 and 2.4)."""
