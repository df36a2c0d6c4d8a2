"""Training and the model store."""
