"""Loads libclang, and lists the functions of clang-c/Index.h that cindex calls.

Only worker processes call `load`. libclang's own Python bindings have no indexing interface, and
load a libc++ of their own.
"""

import os
from collections.abc import Callable
from ctypes import CDLL, c_char_p, c_int, c_uint, c_void_p, cast
from functools import partial
from types import SimpleNamespace
from typing import Any

from cindex.base.errors import CindexError
from cindex.libclang import structures
from cindex.libclang.binding import binding
from cindex.libclang.huge_pages import use_huge_pages
from cindex.libclang.locate import LibclangInstallation

MACRO_DEFINITION, MACRO_EXPANSION, INCLUSION_DIRECTIVE = 501, 502, 503
SEVERITY_ERROR = 3

# The letters stand for void, int, unsigned, long long (q), pointer, String, Cursor, Type, Location
# and Range. In Python, a pointer is an address or None, and a String is bytes.
_SIGNATURES = {
    "disposeTranslationUnit": "v(p)",
    "getTranslationUnitCursor": "C(p)",
    "getNumDiagnostics": "u(p)",
    "getDiagnostic": "p(pu)",
    "disposeDiagnostic": "v(p)",
    "getDiagnosticSeverity": "i(p)",
    "getDiagnosticSpelling": "S(p)",
    "getDiagnosticLocation": "L(p)",
    "getChildDiagnostics": "p(p)",
    "getNumDiagnosticsInSet": "u(p)",
    "getDiagnosticInSet": "p(pu)",
    "Location_isInSystemHeader": "i(L)",
    "getExpansionLocation": "v(Lpppp)",
    "getFileName": "S(p)",
    "getLocationForOffset": "L(ppu)",
    "getCursor": "C(pL)",
    "getCursorLocation": "L(C)",
    "getCursorExtent": "R(C)",
    "getRangeStart": "L(R)",
    "getRangeEnd": "L(R)",
    "getCanonicalCursor": "C(C)",
    "getCursorSpelling": "S(C)",
    "getCursorDisplayName": "S(C)",
    "getCursorAvailability": "i(C)",
    "getCursorCompletionString": "p(C)",
    "getNumCompletionChunks": "u(p)",
    "getCompletionChunkKind": "i(pu)",
    "getCompletionChunkText": "S(pu)",
    "getCompletionChunkCompletionString": "p(pu)",
    "getCursorUSR": "S(C)",
    "getCursorType": "T(C)",
    "getCursorReferenced": "C(C)",
    "getCursorSemanticParent": "C(C)",
    "getCursorDefinition": "C(C)",
    "isCursorDefinition": "u(C)",
    "getTemplateCursorKind": "i(C)",
    "getNumOverloadedDecls": "u(C)",
    "getOverloadedDecl": "C(Cu)",
    "getCursorUnaryOperatorKind": "i(C)",
    "getCursorBinaryOperatorKind": "i(C)",
    "getCursorResultType": "T(C)",
    "getCursorExceptionSpecificationType": "i(C)",
    "getCursorPrintingPolicy": "p(C)",
    "PrintingPolicy_setProperty": "v(piu)",
    "PrintingPolicy_dispose": "v(p)",
    "getCursorPrettyPrinted": "S(Cp)",
    "Cursor_getNumArguments": "i(C)",
    "Cursor_getArgument": "C(Cu)",
    "Cursor_getNumTemplateArguments": "i(C)",
    "Cursor_getTemplateArgumentType": "T(Cu)",
    "Cursor_getVarDeclInitializer": "C(C)",
    "Cursor_Evaluate": "p(C)",
    "EvalResult_getAsInt": "i(p)",
    "EvalResult_dispose": "v(p)",
    "Cursor_isBitField": "u(C)",
    "Cursor_isDynamicCall": "i(C)",
    "CXXMethod_isDefaulted": "u(C)",
    "CXXMethod_isCopyAssignmentOperator": "u(C)",
    "CXXMethod_isMoveAssignmentOperator": "u(C)",
    "isConstQualifiedType": "u(T)",
    "isPODType": "u(T)",
    "CXXMethod_isStatic": "u(C)",
    "CXXConstructor_isDefaultConstructor": "u(C)",
    "CXXConstructor_isCopyConstructor": "u(C)",
    "CXXConstructor_isMoveConstructor": "u(C)",
    "getPointeeType": "T(T)",
    "getArrayElementType": "T(T)",
    "getArraySize": "q(T)",
    "isVirtualBase": "u(C)",
    "getResultType": "T(T)",
    "getNumArgTypes": "i(T)",
    "getArgType": "T(Tu)",
    "Type_getNumTemplateArguments": "i(T)",
    "Type_getTemplateArgumentAsType": "T(Tu)",
    "getCanonicalType": "T(T)",
    "getTypeSpelling": "S(T)",
    "getTypeDeclaration": "C(T)",
    "getSpecializedCursorTemplate": "C(C)",
    "getOverriddenCursors": "v(Cpp)",
    "disposeOverriddenCursors": "v(p)",
    "Cursor_isAnonymous": "u(C)",
    "Cursor_isInlineNamespace": "u(C)",
    "Cursor_isMacroFunctionLike": "u(C)",
    "EnumDecl_isScoped": "u(C)",
    "CXXMethod_isVirtual": "u(C)",
    "IndexAction_create": "p(p)",
    "IndexAction_dispose": "v(p)",
    "tokenize": "v(pRpp)",
    "disposeTokens": "v(ppu)",
}
_P = c_void_p
# These take other types, and are called rarely, so they always go through ctypes.
_CTYPES_SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result type, then the argument types.
    "createIndex": (_P, c_int, c_int),
    "parseTranslationUnit2FullArgv": (c_int, _P, c_char_p, _P, c_int, _P, c_uint, c_uint, _P),
    "saveTranslationUnit": (c_int, _P, c_char_p, c_uint),
    "getFileContents": (_P, _P, _P, _P),
    "getInclusions": (None, _P, structures.InclusionVisitor, _P),
    "getTokenSpelling": (structures.String, _P, structures.Token),
    "getCString": (c_char_p, structures.String),
    "disposeString": (None, structures.String),
}
# Releases before 21 lack the last two. They then list nothing, and fewer implicit calls are found.
_MEMBER_VISITORS = ("Type_visitFields", "visitCXXBaseClasses", "visitCXXMethods")
# Without these two, as in release 16, more uses count as possible writes.
_OPTIONAL = ("getCursorUnaryOperatorKind", "getCursorBinaryOperatorKind")

clang = SimpleNamespace()
"""After `load`, this has the functions above without their `clang_` prefix. A member visitor takes
only a type, and returns the list of members.
It also has `index` (a CXIndex), `can_list_members` and `resource_directory`."""


def load(installation: LibclangInstallation) -> None:
    if vars(clang):  # Already loaded.
        return
    # Without libclang's own thread, callbacks are three times cheaper. WorkerPool handles crashes.
    os.environ.update(LIBCLANG_NOTHREADS="1", LIBCLANG_DISABLE_CRASH_RECOVERY="1")
    try:
        library = CDLL(str(installation.library))
        vars(clang).update(_functions_of(library))
    except (OSError, AttributeError) as error:
        raise CindexError(
            f"Cannot load {installation.library}: {error}",
            "Name a libclang of release 16 or later with --libclang, or reinstall cindex.",
        ) from error
    use_huge_pages(clang.createIndex)
    exclude_declarations_from_pch, print_diagnostics = True, False
    clang.index = clang.createIndex(exclude_declarations_from_pch, print_diagnostics)
    clang.can_list_members = all(hasattr(library, f"clang_{name}") for name in _MEMBER_VISITORS)
    clang.resource_directory = str(installation.resource_directory)


def as_text(string: bytes) -> str:
    """Invalid bytes are replaced, as SQLite refuses surrogates."""
    return string.decode(errors="replace")


def _functions_of(library: CDLL) -> dict[str, Callable[..., Any]]:
    def address_of(name: str) -> int:
        return cast(library[f"clang_{name}"], c_void_p).value or 0

    def exists(name: str) -> bool:
        return hasattr(library, f"clang_{name}")

    binding.load(address_of)
    functions: dict[str, Callable[..., Any]] = {}
    for name, signature in _SIGNATURES.items():
        is_absent = name in _OPTIONAL and not exists(name)
        functions[name] = (lambda _: 0) if is_absent else binding.bind(address_of(name), signature)
    for name in _MEMBER_VISITORS:
        functions[name] = (
            partial(binding.members, address_of(name)) if exists(name) else lambda _: []
        )
    for name, (result, *arguments) in _CTYPES_SIGNATURES.items():
        function = functions[name] = library[f"clang_{name}"]
        function.restype, function.argtypes = result, arguments
    return functions
