"""Results as rounded text in rows and columns, and the renderers that translate them."""
