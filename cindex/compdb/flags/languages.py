"""Which language a file is in, by clang's names for `-x`."""


def _all(language: str, suffixes: str) -> dict[str, str]:
    return dict.fromkeys(suffixes.split(), language)


SOURCE_LANGUAGES = {
    ".c": "c",
    ".i": "c",
    **_all("c++", ".cc .cp .cpp .cxx .c++ .C .CC .CPP .CXX .ii .ino"),
    **_all("c++", ".cppm .ccm .cxxm .c++m .ixx .mpp"),
    ".cu": "cuda",
    ".m": "objective-c",
    ".mm": "objective-c++",
    ".M": "objective-c++",
}
_HEADER_LANGUAGES = {
    ".h": "c-header",
    **_all("c++-header", ".hh .hp .hpp .hxx .h++ .H .HPP .tcc .inl .ipp .tpp"),
    ".cuh": "cuda",
}
_NAMED = {
    **{name: name for name in (*SOURCE_LANGUAGES.values(), *_HEADER_LANGUAGES.values())},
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
    language = SOURCE_LANGUAGES.get(suffix) or _HEADER_LANGUAGES.get(suffix)
    return _FOR_CXX_DRIVERS.get(language, language) if language and by_cxx_driver else language


def is_cxx(language: str) -> bool:
    return "++" in language or language == "cuda"
