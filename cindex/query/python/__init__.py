"""Answers questions about Python code.

The index holds what each file binds and uses. `resolver` follows the imports between files when a
question is asked, so an edit never changes the facts of another file.
"""
