"""A module for each family of operators, whose `OPERATORS` are rows as in `operators.py`."""
