"""Follows the links from Python names through operators to kernels, and back.

`graph` looks up single links, `kernels` finds an operator's kernels, and `reverse` a function's
operators. `start` reads what the user typed, and `chain` puts the steps of the answer together.
"""
