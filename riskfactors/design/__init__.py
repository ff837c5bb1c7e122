"""The analysed rows with their model matrix, in memory or in partitions."""
