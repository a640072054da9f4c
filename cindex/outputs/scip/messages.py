"""Describes to protobuf the fields of SCIP's schema, scip.proto, that cindex writes."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message = Any
"""The classes are made at run time, so a type checker cannot know their fields."""

UTF8_TEXT = 1  # TextEncoding
UTF8_CODE_UNIT_OFFSETS = 1  # PositionEncoding
DEFINITION_ROLE, WRITE_ROLE, READ_ROLE, FORWARD_DEFINITION_ROLE = 0x1, 0x4, 0x8, 0x40

SYMBOL_KINDS = {
    "category": 84,  # Extension
    "class": 7,
    "concept": 86,
    "constructor": 9,
    "conversion": 26,  # Method
    "destructor": 26,  # Method
    "enum": 11,
    "enumerator": 12,  # EnumMember
    "field": 15,
    "function": 17,
    "macro": 25,
    "method": 26,
    "namespace": 30,
    "namespace-alias": 30,
    "property": 41,
    "protocol": 42,
    "static-method": 80,
    "static-variable": 77,  # StaticDataMember
    "struct": 49,
    "type-alias": 55,
    "typedef": 55,
    "union": 59,
    "variable": 61,
}
"""The value of `SymbolInformation.Kind` for each kind in the index."""

# An enum is encoded like an int32, and a member of a `oneof` like any other field.
_FIELDS = {
    "Index": {
        1: "Metadata metadata",
        2: "repeated Document documents",
        3: "repeated SymbolInformation external_symbols",
    },
    "Metadata": {
        2: "ToolInfo tool_info",
        3: "string project_root",
        4: "int32 text_document_encoding",
    },
    "ToolInfo": {1: "string name", 2: "string version"},
    "Document": {
        1: "string relative_path",
        2: "repeated Occurrence occurrences",
        3: "repeated SymbolInformation symbols",
        4: "string language",
        6: "int32 position_encoding",
    },
    "SymbolInformation": {
        1: "string symbol",
        3: "repeated string documentation",
        4: "repeated Relationship relationships",
        5: "int32 kind",
        6: "string display_name",
    },
    "Relationship": {
        1: "string symbol",
        2: "bool is_reference",
        3: "bool is_implementation",
        5: "bool is_definition",
    },
    "Occurrence": {
        1: "repeated int32 range",
        2: "string symbol",
        3: "int32 symbol_roles",
        7: "repeated int32 enclosing_range",
        8: "SingleLineRange single_line_range",
        10: "SingleLineRange single_line_enclosing_range",
        11: "MultiLineRange multi_line_enclosing_range",
    },
    "SingleLineRange": {1: "int32 line", 2: "int32 start_character", 3: "int32 end_character"},
    "MultiLineRange": {
        1: "int32 start_line",
        2: "int32 start_character",
        3: "int32 end_line",
        4: "int32 end_character",
    },
}


def _index_class() -> Any:
    Field = descriptor_pb2.FieldDescriptorProto
    scalars = {"string": Field.TYPE_STRING, "int32": Field.TYPE_INT32, "bool": Field.TYPE_BOOL}
    schema = descriptor_pb2.FileDescriptorProto(name="scip.proto", package="scip", syntax="proto3")
    for message_name, declarations in _FIELDS.items():
        message = schema.message_type.add(name=message_name)
        for number, declaration in declarations.items():
            *repeated, type_name, name = declaration.split()
            field = message.field.add(name=name, number=number)
            field.label = Field.LABEL_REPEATED if repeated else Field.LABEL_OPTIONAL
            field.type = scalars.get(type_name, Field.TYPE_MESSAGE)
            if type_name not in scalars:
                field.type_name = f".scip.{type_name}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("scip.Index"))


Index = _index_class()
