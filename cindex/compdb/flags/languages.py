"""Which language a file is in, by clang's names for `-x`."""

from cindex.scan.suffixes import HEADER_LANGUAGES, SOURCE_LANGUAGES

_NAMED = {
    **{name: name for name in (*SOURCE_LANGUAGES.values(), *HEADER_LANGUAGES.values())},
    "objective-c-header": "objective-c-header",
    "objective-c++-header": "objective-c++-header",
    "cu": "cuda",
    "cpp-output": "c",
    "c++-cpp-output": "c++",
    "c++-module": "c++",
    "c++-user-header": "c++-header",
    "c++-system-header": "c++-header",
}
_FOR_CXX_DRIVERS = {"c": "c++", "c-header": "c++-header"}


def language_of(file: str, named: str | None, by_cxx_driver: bool) -> str | None:
    """None for assembly, Fortran and all else that is no kind of C."""
    if named and named in _NAMED:
        return _NAMED[named]
    # Any other name is `none`, or no language at all, as in Intel's -xHost.
    if named and named.startswith(("assembler", "f77", "f95")):
        return None
    suffix = file[file.rfind(".") :]
    language = SOURCE_LANGUAGES.get(suffix) or HEADER_LANGUAGES.get(suffix)
    return _FOR_CXX_DRIVERS.get(language, language) if language and by_cxx_driver else language


def is_cxx(language: str) -> bool:
    return "++" in language or language == "cuda"
