"""Configures a CMake project and generates its headers and sources, without building it.

`project` implements `BuildSystem` and runs the stages. `configure` runs CMake when an input has
changed, with the options from `profiles` for a known project. `generated` runs the code generators.
`targets` gets the targets from the `codemodel`, and the tests from the `ctest_files`.
"""
