"""One table of operators, and the checks that every row goes through.

`table/` holds the rows, in a file for each family. A new operator needs a row there and nothing
else; `harness/row.py` says what a row can state. `harness/` turns rows into calls and judges their
results, and each `test_*.py` asks one question of every row.
"""
