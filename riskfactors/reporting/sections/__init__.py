"""What the report says, one module a subject. Each section is a function from the Study to its parts."""
