"""Two-stage pooling: each centre's own estimate, and their weighted means."""
