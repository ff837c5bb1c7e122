"""Each kind of result as tables and prose."""
