"""From estimates and their variance to limits and tests. Nothing here knows a formula, a design or a Fit."""
