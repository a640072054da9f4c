"""One small project for each build system. Each generates `made.h` from `made.txt`."""

_SOURCES = """
    //- made.txt
    int made(void);
    //- include/own.h
    int own(void);
    //- src/a.c
    #include "made.h"
    #include <own.h>
    int a(void) { return made() + own() + FROM_BUILD; }
"""
AUTOTOOLS = (
    """
    //- configure.ac
    AC_INIT([app], [1])
    AM_INIT_AUTOMAKE([foreign])
    AC_PROG_CC
    AC_ARG_ENABLE([extra], [], [AC_DEFINE([EXTRA], [1], [Extra])])
    AC_DEFINE([FROM_BUILD], [1], [From the build])
    AC_CONFIG_HEADERS([config.h])
    AC_CONFIG_FILES([Makefile src/Makefile])
    AC_OUTPUT
    //- Makefile.am
    SUBDIRS = src
    //- src/Makefile.am
    bin_PROGRAMS = app
    app_SOURCES = a.c
    AM_CPPFLAGS = -I$(top_srcdir)/include -include config.h
    BUILT_SOURCES = made.h
    made.h: $(top_srcdir)/made.txt
    \tcp $< $@"""
    + _SOURCES
)
MESON = (
    """
    //- meson.build
    project('app', 'c')
    copy = ['cp', '@INPUT@', '@OUTPUT@']
    made = custom_target(input: 'made.txt', output: 'made.h', command: copy)
    unused = custom_target(output: 'manual', command: ['false'], build_by_default: true)
    library('app', 'src/a.c', made, c_args: '-DFROM_BUILD', include_directories: 'include')"""
    + _SOURCES
)
SETUPTOOLS = (
    """
    //- setup.py
    import glob, os, shutil
    from setuptools import Extension, setup
    shutil.copy("made.txt", "src/made.h")
    macros = [("FROM_BUILD", os.environ.get("LEVEL", "1"))]
    extension = Extension("app", glob.glob("src/*.c"), ["include"], macros)
    setup(name="app", packages=[], ext_modules=[extension])"""
    + _SOURCES
)
MAKE = (
    """
    //- Makefile
    CPPFLAGS = -DFROM_BUILD -Iinclude -I.
    src/a.o: made.h
    made.h: made.txt
    \tcp $< $@"""
    + _SOURCES
)
