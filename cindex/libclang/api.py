"""The ctypes binding for the part of clang-c/Index.h that cindex uses. Worker processes load it.

libclang's own Python bindings have no indexing interface, and load a libc++ of their own.
"""

import os
from collections.abc import Callable
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    PyDLL,
    Structure,
    c_char_p,
    c_int,
    c_longlong,
    c_size_t,
    c_uint,
    c_ulong,
    c_void_p,
)
from types import SimpleNamespace
from typing import Any

from cindex.base.errors import CindexError
from cindex.libclang.huge_pages import use_huge_pages
from cindex.libclang.locate import LibclangInstallation

MACRO_DEFINITION, MACRO_EXPANSION, INCLUSION_DIRECTIVE = 501, 502, 503
VISIT_CONTINUE, VISIT_RECURSE = 1, 2
SEVERITY_ERROR = 3


# The structures mirror those of Index.h, such as CXString and CXIdxEntityInfo, with clearer names.
class String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class Cursor(Structure):
    _fields_ = (
        ("kind", c_int),
        ("xdata", c_int),
        ("node", c_void_p),
        ("detail", c_void_p),
        ("unit", c_void_p),
    )


class Type(Structure):
    _fields_ = (("kind", c_int), ("node", c_void_p), ("unit", c_void_p))


class Location(Structure):
    """Both CXSourceLocation and CXIdxLoc."""

    _fields_ = (("owner", c_void_p), ("options", c_void_p), ("raw", c_uint))


class Range(Structure):
    _fields_ = (("owner", c_void_p), ("options", c_void_p), ("begin", c_uint), ("end", c_uint))


class Token(Structure):
    _fields_ = (("numbers", c_uint * 4), ("data", c_void_p))


class UnsavedFile(Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


class Entity(Structure):
    _fields_ = (
        ("kind", c_int),
        ("template_kind", c_int),
        ("language", c_int),
        ("name", c_char_p),
        ("usr", c_char_p),
        ("cursor", Cursor),
    )


class Declaration(Structure):
    _fields_ = (
        ("entity", POINTER(Entity)),
        ("cursor", Cursor),
        ("location", Location),
        ("semantic_container", POINTER(Cursor)),
        ("lexical_container", POINTER(Cursor)),
        ("is_redeclaration", c_int),
        ("is_definition", c_int),
        ("is_container", c_int),
        ("as_container", POINTER(Cursor)),
        ("is_implicit", c_int),
    )


class Base(Structure):
    _fields_ = (("entity", POINTER(Entity)), ("cursor", Cursor), ("location", Location))


class ClassDeclaration(Structure):
    _fields_ = (("declaration", c_void_p), ("bases", POINTER(POINTER(Base))), ("count", c_uint))


class Reference(Structure):
    _fields_ = (
        ("kind", c_int),
        ("cursor", Cursor),
        ("location", Location),
        ("entity", POINTER(Entity)),
        ("parent", POINTER(Entity)),
        ("container", POINTER(Cursor)),
        ("role", c_int),
    )


class Inclusion(Structure):
    _fields_ = (
        ("location", Location),
        ("spelling", c_char_p),
        ("file", c_void_p),
        ("is_import", c_int),
        ("is_angled", c_int),
    )


OnInclusion = CFUNCTYPE(c_void_p, c_void_p, POINTER(Inclusion))
OnDeclaration = CFUNCTYPE(None, c_void_p, POINTER(Declaration))
OnReference = CFUNCTYPE(None, c_void_p, POINTER(Reference))
OnCursor = CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
OnMember = CFUNCTYPE(c_int, Cursor, c_void_p)
OnEnteredFile = CFUNCTYPE(None, c_void_p, POINTER(Location), c_uint, c_void_p)


class IndexerCallbacks(Structure):
    _fields_ = (
        ("abort_query", c_void_p),
        ("diagnostic", c_void_p),
        ("entered_main_file", c_void_p),
        ("inclusion", OnInclusion),
        ("imported_ast", c_void_p),
        ("started", c_void_p),
        ("declaration", OnDeclaration),
        ("reference", OnReference),
    )


_P = c_void_p
_OUT = POINTER(c_void_p)
"""An output parameter, which is given as `byref(...)` or None."""
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result type, then the argument types.
    "createIndex": (_P, c_int, c_int),
    "parseTranslationUnit2FullArgv": (c_int, _P, c_char_p, _P, c_int, _P, c_uint, c_uint, _P),
    "saveTranslationUnit": (c_int, _P, c_char_p, c_uint),
    "disposeTranslationUnit": (None, _P),
    "getTranslationUnitCursor": (Cursor, _P),
    "getCString": (c_char_p, String),
    "disposeString": (None, String),
    "getNumDiagnostics": (c_uint, _P),
    "getDiagnostic": (_P, _P, c_uint),
    "disposeDiagnostic": (None, _P),
    "getDiagnosticSeverity": (c_int, _P),
    "getDiagnosticSpelling": (String, _P),
    "getDiagnosticLocation": (Location, _P),
    "getChildDiagnostics": (_P, _P),
    "getNumDiagnosticsInSet": (c_uint, _P),
    "getDiagnosticInSet": (_P, _P, c_uint),
    "Location_isInSystemHeader": (c_int, Location),
    "getFileLocation": (None, Location, _OUT, _OUT, _OUT, _OUT),
    "getExpansionLocation": (None, Location, _OUT, _OUT, _OUT, _OUT),
    "getFileName": (String, _P),
    "getFileContents": (_P, _P, _P, POINTER(c_size_t)),
    "getInclusions": (None, _P, OnEnteredFile, _P),
    "visitChildren": (c_uint, Cursor, OnCursor, _P),
    "getLocationForOffset": (Location, _P, _P, c_uint),
    "getCursor": (Cursor, _P, Location),
    "getCursorLocation": (Location, Cursor),
    "getCursorExtent": (Range, Cursor),
    "getRangeStart": (Location, Range),
    "getRangeEnd": (Location, Range),
    "getCanonicalCursor": (Cursor, Cursor),
    "getCursorSpelling": (String, Cursor),
    "getCursorDisplayName": (String, Cursor),
    "getCursorAvailability": (c_int, Cursor),
    "getCursorCompletionString": (_P, Cursor),
    "getNumCompletionChunks": (c_uint, _P),
    "getCompletionChunkKind": (c_int, _P, c_uint),
    "getCompletionChunkText": (String, _P, c_uint),
    "getCompletionChunkCompletionString": (_P, _P, c_uint),
    "getCursorUSR": (String, Cursor),
    "getCursorType": (Type, Cursor),
    "getCursorReferenced": (Cursor, Cursor),
    "getCursorSemanticParent": (Cursor, Cursor),
    "getCursorDefinition": (Cursor, Cursor),
    "isCursorDefinition": (c_uint, Cursor),
    "getTemplateCursorKind": (c_int, Cursor),
    "getNumOverloadedDecls": (c_uint, Cursor),
    "getOverloadedDecl": (Cursor, Cursor, c_uint),
    "getCursorUnaryOperatorKind": (c_int, Cursor),
    "getCursorBinaryOperatorKind": (c_int, Cursor),
    "getCursorResultType": (Type, Cursor),
    "getCursorExceptionSpecificationType": (c_int, Cursor),
    "getCursorPrintingPolicy": (_P, Cursor),
    "PrintingPolicy_setProperty": (None, _P, c_int, c_uint),
    "PrintingPolicy_dispose": (None, _P),
    "getCursorPrettyPrinted": (String, Cursor, _P),
    "Cursor_getNumArguments": (c_int, Cursor),
    "Cursor_getArgument": (Cursor, Cursor, c_uint),
    "Cursor_getNumTemplateArguments": (c_int, Cursor),
    "Cursor_getTemplateArgumentType": (Type, Cursor, c_uint),
    "Cursor_getVarDeclInitializer": (Cursor, Cursor),
    "Cursor_Evaluate": (_P, Cursor),
    "EvalResult_getAsInt": (c_int, _P),
    "EvalResult_dispose": (None, _P),
    "Cursor_isBitField": (c_uint, Cursor),
    "Cursor_isDynamicCall": (c_int, Cursor),
    "CXXMethod_isDefaulted": (c_uint, Cursor),
    "CXXMethod_isCopyAssignmentOperator": (c_uint, Cursor),
    "CXXMethod_isMoveAssignmentOperator": (c_uint, Cursor),
    "isConstQualifiedType": (c_uint, Type),
    "isPODType": (c_uint, Type),
    "CXXMethod_isStatic": (c_uint, Cursor),
    "CXXConstructor_isDefaultConstructor": (c_uint, Cursor),
    "CXXConstructor_isCopyConstructor": (c_uint, Cursor),
    "CXXConstructor_isMoveConstructor": (c_uint, Cursor),
    "getPointeeType": (Type, Type),
    "getArrayElementType": (Type, Type),
    "getArraySize": (c_longlong, Type),
    "isVirtualBase": (c_uint, Cursor),
    "getResultType": (Type, Type),
    "getNumArgTypes": (c_int, Type),
    "getArgType": (Type, Type, c_uint),
    "Type_getNumTemplateArguments": (c_int, Type),
    "Type_getTemplateArgumentAsType": (Type, Type, c_uint),
    "Type_visitFields": (c_uint, Type, OnMember, _P),
    "visitCXXBaseClasses": (c_uint, Type, OnMember, _P),
    "visitCXXMethods": (c_uint, Type, OnMember, _P),
    "getCanonicalType": (Type, Type),
    "getTypeSpelling": (String, Type),
    "getTypeDeclaration": (Cursor, Type),
    "getSpecializedCursorTemplate": (Cursor, Cursor),
    "getOverriddenCursors": (None, Cursor, _P, _P),
    "disposeOverriddenCursors": (None, _P),
    "Cursor_isAnonymous": (c_uint, Cursor),
    "Cursor_isInlineNamespace": (c_uint, Cursor),
    "Cursor_isMacroFunctionLike": (c_uint, Cursor),
    "EnumDecl_isScoped": (c_uint, Cursor),
    "CXXMethod_isVirtual": (c_uint, Cursor),
    "tokenize": (None, _P, Range, _P, _P),
    "getTokenSpelling": (String, _P, Token),
    "disposeTokens": (None, _P, _P, c_uint),
    "IndexAction_create": (_P, _P),
    "IndexAction_dispose": (None, _P),
    "indexTranslationUnit": (c_int, _P, _P, _P, c_uint, c_uint, _P),
    "indexLoc_getFileLocation": (None, Location, _OUT, _OUT, _OUT, _OUT, _OUT),
    "index_getCXXClassDeclInfo": (POINTER(ClassDeclaration), _P),
}
# Only these functions release the GIL. The others are short, or keep calling back into Python.
_SLOW = ("parseTranslationUnit2FullArgv", "saveTranslationUnit")
# Releases before 21 lack these. They then visit nothing, and fewer implicit calls are found.
_MEMBER_VISITORS = ("visitCXXBaseClasses", "visitCXXMethods")
# Without these two, as in release 16, more uses count as possible writes.
_OPTIONAL = (*_MEMBER_VISITORS, "getCursorUnaryOperatorKind", "getCursorBinaryOperatorKind")

clang = SimpleNamespace()
"""After `load`, this has the functions above without their `clang_` prefix.
It also has `index` (a CXIndex), `can_list_members` and `resource_directory`."""


def load(installation: LibclangInstallation) -> None:
    if vars(clang):  # Already loaded.
        return
    # Without libclang's own thread, callbacks are three times cheaper. WorkerPool handles crashes.
    os.environ.update(LIBCLANG_NOTHREADS="1", LIBCLANG_DISABLE_CRASH_RECOVERY="1")
    try:
        path = str(installation.library)
        slow, quick = CDLL(path), PyDLL(path)  # A call through CDLL releases the GIL.
        functions = {name: _bind(slow if name in _SLOW else quick, name) for name in _SIGNATURES}
    except (OSError, AttributeError) as error:
        raise CindexError(
            f"Cannot load {installation.library}: {error}",
            "Name a libclang of release 16 or later with --libclang, or reinstall cindex.",
        ) from error
    vars(clang).update(functions)
    use_huge_pages(clang.createIndex)
    exclude_declarations_from_pch, print_diagnostics = True, False
    clang.index = clang.createIndex(exclude_declarations_from_pch, print_diagnostics)
    clang.can_list_members = all(hasattr(quick, f"clang_{name}") for name in _MEMBER_VISITORS)
    clang.resource_directory = str(installation.resource_directory)


def take_string(string: String) -> str:
    """Decodes and frees a CXString. As in a file name, invalid bytes become surrogates."""
    return os.fsdecode(take_bytes(string))


def take_bytes(string: String) -> bytes:
    text = clang.getCString(string) or b""
    clang.disposeString(string)
    return text


def take_utf8(string: String) -> str:
    """Decodes and frees a CXString. Invalid bytes are replaced, as SQLite refuses surrogates."""
    return take_bytes(string).decode(errors="replace")


def _bind(library: CDLL, name: str) -> Callable[..., Any]:
    if name in _OPTIONAL and not hasattr(library, f"clang_{name}"):
        return lambda *_: 0
    function = library[f"clang_{name}"]
    function.restype, *arguments = _SIGNATURES[name]
    # Setting `argtypes` doubles the cost of a call, and only a pointer given as an int needs it.
    if any(each in (_P, c_char_p) for each in arguments):
        function.argtypes = arguments
    return function
