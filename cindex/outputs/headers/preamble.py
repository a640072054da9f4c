"""The start of a file, up to one of its `#include` lines, made into a header of its own.

It serves a header that relies on its includer's own text, as an `.inc` or `-inl.h` file does.
"""

import re
from collections.abc import Mapping

_TOKEN = re.compile(
    r"(?P<directive>^[ \t]*#[ \t]*(?P<name>\w*)(?:\\\n|/\*.*?\*/|[^\n])*)"
    r'|(?P<comment>//[^\n]*|/\*.*?\*/)|R"(?P<fence>\w*)\(.*?\)(?P=fence)"'
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n]){1,8}'|(?P<mark>[{}();])""",
    re.MULTILINE | re.DOTALL,
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_SCOPE = re.compile(r'(?:\bnamespace\s*(?P<namespace>[\w:]*)|\bextern\s*"C(?:\+\+)?")\s*$')
_FUNCTION_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)\(", re.MULTILINE)
_CONDITIONS = {"if": 1, "ifdef": 1, "ifndef": 1, "endif": -1}


class SyntheticPreamble:
    def __init__(self, text: str, line: int, targets: Mapping[int, str]) -> None:
        """`targets` says, by line, what each active `#include` should name from elsewhere."""
        lines = text.replace("\r\n", "\n").split("\n")[: line - 1]
        for number, target in targets.items():
            if number <= len(lines):
                lines[number - 1] = f"#include {target}"
        self._text = "\n".join([*lines, ""])
        self._directives: list[re.Match[str]] = []
        self._scopes: list[str | None] = []
        """The open namespaces by name, and None for `extern "C"`."""
        self._depth = 0
        """Of the brackets of a function, class or initializer that is open."""
        self._whole_until = 0
        """Where the last complete declaration ends."""
        self._scan()

    def text(self, *, with_code: bool) -> str:
        """Its preprocessor lines, and if asked its complete declarations."""
        end = self._whole_until if with_code else 0
        parts = [re.sub(r"#[ \t]*pragma[ \t]+once", "", self._text[:end])]
        parts += [each[0] for each in self._directives if each.start() >= end]
        parts += ["#endif"] * sum(_CONDITIONS.get(each["name"], 0) for each in self._directives)
        if with_code and self._scopes:
            parts += ["#ifdef __cplusplus", "}" * len(self._scopes)]
            names = list(filter(None, self._scopes))
            parts += [f"using namespace {'::'.join(names[: n + 1])};" for n in range(len(names))]
            parts += ["#endif"]
        return "\n".join([*parts, ""])

    def blanking_macros_of(self, fragment: str) -> str:
        """Lines that make an X-macro list expand to nothing, if it belongs inside brackets."""
        if not self._depth:
            return ""
        listed = set(re.findall(r"^[ \t]*(\w+)[ \t]*\(", fragment, re.MULTILINE))
        names = listed.intersection(_FUNCTION_MACRO.findall(self._text))
        return "".join(f"#undef {name}\n#define {name}(...)\n" for name in sorted(names))

    def _scan(self) -> None:
        after_last_mark = 0
        for token in _TOKEN.finditer(self._text):
            if token["directive"]:
                is_fragment = token["name"] == "include" and self._depth
                if not is_fragment and not re.search(r"pragma\s+once", token[0]):
                    self._directives.append(token)
            elif mark := token["mark"]:
                self._follow(mark, self._text[after_last_mark : token.start()], token.end())
                after_last_mark = token.end()

    def _follow(self, mark: str, lead_in: str, end: int) -> None:
        scope = None if self._depth or mark != "{" else _SCOPE.search(_COMMENT.sub("", lead_in))
        if scope:
            self._scopes.append(scope["namespace"])
        elif mark in "{(":
            self._depth += 1
        elif mark in "})" and self._depth:
            self._depth -= 1
        elif mark == "}" and self._scopes:
            self._scopes.pop()
        if not self._depth and mark != ")":
            self._whole_until = end
