"""The bits of an occurrence's role. The values are libclang's."""

DECLARATION, DEFINITION, REFERENCE, CALL = 1, 2, 4, 32
