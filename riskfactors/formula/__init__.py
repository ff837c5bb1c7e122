"""From the text of a formula to the columns of a model matrix, learnt once and then applied."""
