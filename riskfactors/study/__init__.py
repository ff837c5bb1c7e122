"""What is true of the data, whatever the model: its design, its outcome, and who is analysed."""
