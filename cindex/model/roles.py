"""The bits of an occurrence's role. The values are libclang's."""

DECLARES, DEFINES, REFERS, CALLS = 1, 2, 4, 32
