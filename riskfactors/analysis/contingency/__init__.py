"""The classical analysis of tables of counts, with no model."""
