"""What the command line asked for. `conftest.py` fills it in before the table is imported."""

# The modules of `table/` to test; all of them if there are none here.
families = []
# Whether the costly checks cross every size with every variant: see `cases.sampled_cases`.
exhaustive = False
