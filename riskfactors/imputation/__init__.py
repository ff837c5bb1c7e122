"""Multiple imputation: completed copies of a study, drawn so as to agree with its model."""
