"""From a design to estimates and their variance, or to the reason why there are none."""
