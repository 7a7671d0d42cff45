"""The rules of docs/rules.md, each a pure function with the name that it has there."""
