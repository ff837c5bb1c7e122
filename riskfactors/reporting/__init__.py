"""The report: sections of paragraphs, tables and figures, and one renderer a format."""
