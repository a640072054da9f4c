"""The structures of clang-c/Index.h for ctypes, such as CXString and CXIdxEntityInfo.

They have clearer names, and those that are only read through a pointer lack their last fields.
"""

from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_uint, c_ulong, c_void_p
from typing import Self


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

    @classmethod
    def copy_of(cls, cursor: "Cursor") -> Self:
        return cls.from_buffer_copy(cursor)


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


class EntityInfo(Structure):
    _fields_ = (
        ("kind", c_int),
        ("template_kind", c_int),
        ("language", c_int),
        ("name", c_char_p),
        ("usr", c_char_p),
        ("cursor", Cursor),
    )


class DeclarationInfo(Structure):
    _fields_ = (
        ("entity", POINTER(EntityInfo)),
        ("cursor", Cursor),
        ("location", Location),
        ("semantic_container", POINTER(Cursor)),
        ("lexical_container", POINTER(Cursor)),
        ("is_redeclaration", c_int),
        ("is_definition", c_int),
    )


class BaseInfo(Structure):
    _fields_ = (("entity", POINTER(EntityInfo)), ("cursor", Cursor))


class ClassInfo(Structure):
    _fields_ = (("declaration", c_void_p), ("bases", POINTER(POINTER(BaseInfo))), ("count", c_uint))


class ReferenceInfo(Structure):
    _fields_ = (
        ("kind", c_int),
        ("cursor", Cursor),
        ("location", Location),
        ("entity", POINTER(EntityInfo)),
        ("parent", POINTER(EntityInfo)),
        ("container", POINTER(Cursor)),
        ("role", c_int),
    )


class InclusionInfo(Structure):
    _fields_ = (
        ("location", Location),
        ("spelling", c_char_p),
        ("file", c_void_p),
        ("is_import", c_int),
        ("is_angled", c_int),
    )


InclusionCallback = CFUNCTYPE(c_void_p, c_void_p, POINTER(InclusionInfo))
DeclarationCallback = CFUNCTYPE(None, c_void_p, POINTER(DeclarationInfo))
ReferenceCallback = CFUNCTYPE(None, c_void_p, POINTER(ReferenceInfo))
CursorVisitor = CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
MemberVisitor = CFUNCTYPE(c_int, Cursor, c_void_p)
InclusionVisitor = CFUNCTYPE(None, c_void_p, c_void_p, c_uint, c_void_p)


class IndexerCallbacks(Structure):
    _fields_ = (
        ("abort_query", c_void_p),
        ("diagnostic", c_void_p),
        ("entered_main_file", c_void_p),
        ("inclusion", InclusionCallback),
        ("imported_ast", c_void_p),
        ("started", c_void_p),
        ("declaration", DeclarationCallback),
        ("reference", ReferenceCallback),
    )
