"""Tables, prose and figures as their reader will see them, and a renderer for each format."""
