"""Finds what a change affects: functions, units, build targets and tests.

`git_changes` turns a diff into changed lines, and `touched` turns lines into symbols. `reach` walks
from those to everything that uses them. `targets` finds what is to be built. `native_tests`,
with `gtest`, and `python_tests` find what is to be run, and `analysis` puts the answer
together. `entry_points` and `unindexed_changes` find the changes that may affect any test.
"""
