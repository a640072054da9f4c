"""Precompiled prefixes of headers, which units share so that a header is seldom parsed again.

A prefix moves headers to the front of a unit. That changes no answer if the unit really includes
each of them, and if each macro is still defined and tested in the same order. The plan rests on a
forecast made without clang. Each parse is then checked against what clang really read, so a wrong
forecast costs time and nothing else.

    outline     a file cut into segments at its includes, with the words in each
    conditions  the value of an `#if`
    forecast    which includes a command will probably follow
    order       the order in which segments are read
    bodies      the macros that a use of one can reach
    macros      which segments change a macro, and which use it
    pairs       the pairs of segments whose order matters
    needs       what each unit includes, and what it needs before what
    clusters    the units, joined by the code that they share
    plan        the tree of prefixes
    prefix      a prefix that was built, and the check of a unit against it
    shelf       the precompiled files on disk
    group       all of this for the units of one command
"""
