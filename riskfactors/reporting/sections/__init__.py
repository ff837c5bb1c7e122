"""What the report says, one module a subject. Each section is a function from the Context to its parts."""
