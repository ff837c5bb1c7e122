"""What a column's values mean, whatever their storage: numbers, dates, or levels in an order."""
