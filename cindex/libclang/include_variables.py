"""Lists the environment variables from which clang's driver takes include directories.

An editor's clangd has its own environment, so these variables must become flags in the database.
The libclang workers unset them, and so parse with exactly the flags that clangd reads.
"""

from typing import NamedTuple

_CXX = ("c++", "cuda", "hip", "objective-c++")


class IncludeVariable(NamedTuple):
    name: str
    option: str
    """The option that has the same effect, when it follows the command's own options."""
    languages: tuple[str, ...] = ("c", "objective-c", *_CXX)
    target_pattern: str = ""
    """A regular expression for the target triples that use the variable."""
    separator: str = ":"

    def split(self, value: str) -> list[str]:
        return value.split(self.separator) if value else []


# In the order in which clang searches their directories.
INCLUDE_VARIABLES = (
    IncludeVariable("CPATH", "-I"),
    IncludeVariable("C_INCLUDE_PATH", "-isystem", ("c",)),
    IncludeVariable("CPLUS_INCLUDE_PATH", "-isystem", _CXX),
    IncludeVariable("OBJC_INCLUDE_PATH", "-isystem", ("objective-c",)),
    IncludeVariable("OBJCPLUS_INCLUDE_PATH", "-isystem", ("objective-c++",)),
    IncludeVariable("XCC_CPLUS_INCLUDE_PATH", "-isystem", _CXX, "^xcore"),
    IncludeVariable("XCC_C_INCLUDE_PATH", "-isystem", target_pattern="^xcore"),
    IncludeVariable("NCC_CPLUS_INCLUDE_PATH", "-isystem", _CXX, r"^ve\b"),
    IncludeVariable("NCC_C_INCLUDE_PATH", "-idirafter", target_pattern=r"^ve\b"),
    IncludeVariable("INCLUDE", "-idirafter", target_pattern="msvc", separator=";"),
    IncludeVariable("EXTERNAL_INCLUDE", "-idirafter", target_pattern="msvc", separator=";"),
    IncludeVariable("SDKROOT", "-isysroot", target_pattern="apple|darwin"),
    IncludeVariable("SCE_ORBIS_SDK_DIR", "-isysroot", target_pattern="ps4"),
    IncludeVariable("SCE_PROSPERO_SDK_DIR", "-isysroot", target_pattern="ps5"),
)
