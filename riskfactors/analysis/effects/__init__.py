"""An exposure's effect: crude, adjusted, by dose, with another, and in the population."""
