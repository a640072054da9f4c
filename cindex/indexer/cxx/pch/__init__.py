"""Lets units share precompiled headers (PCHs), with the same result as a parse without one.

Planning needs no clang. `scanned_file` reads each file as text, and `predicted_includes` and
`conditions` work out which headers each unit will include. `clusters` groups the units that have
the most code in common, and `planner` gives each group that repays it a PCH of the common headers,
chained to the PCH of the enclosing group. `unit_includes` tells the planner which units can use
which headers. `strategy` builds the PCHs, keeps them in `cache` with `compression`, and parses
each unit on top of its PCH. `group` connects these steps for the units of one command.

A PCH moves its headers to the front of the unit, which can change what they mean. Two terms
describe this:

- A *segment* is the text of a file between two `#include` directives. Reading a unit means reading
  a sequence of segments (`include_order`), and a PCH reorders that sequence.
- An *order constraint* is a pair of segments that must not swap places, for example because one
  defines a macro that the other uses (`order_constraints`, `macros`, `macro_bodies`).

After each parse, `precompiled_header` checks the PCH against the includes that clang really
followed: the unit must include every header of the PCH, and no constraint may be swapped. That is
enough, because the first place at which the preprocessor could differ from a parse without the PCH
is the use of a macro whose `#define` or `#undef` has moved past it. Each header must also
see the same declarations of the names that it uses (`declarations`), and be read under the same
pragmas (`pragmas`). The units that fail the check get new PCHs on top of a shorter chain, so a
wrong prediction costs only time. `errors` tells whether a PCH may have caused a unit's errors.
docs/index.md lists what the check cannot see.
"""
