"""How far a change is followed in Python."""

# Resolving the uses of one name takes milliseconds. A change that passes these limits reaches most
# of a framework, so all tests are listed.
MAX_BOUND_FUNCTIONS = 60
MAX_LIBRARY_DEFINITIONS = 1000
