"""A fit that is pooled over imputed copies."""
