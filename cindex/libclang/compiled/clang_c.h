// The part of clang-c/Index.h that this module uses, with the names of ../structures.py.
// libclang's wheel has no headers, and the library is only chosen at run time.
#pragma once

struct String {
  const void *data;
  unsigned flags;
};

struct Cursor {
  int kind, xdata;
  void *node, *detail, *unit;
};

struct Type {
  int kind;
  void *node, *unit;
};

// Both CXSourceLocation and CXIdxLoc.
struct Location {
  void *owner, *options;
  unsigned raw;
};

struct Range {
  void *owner, *options;
  unsigned begin, end;
};

struct EntityInfo {
  int kind, templateKind, language;
  const char *name, *usr;
  Cursor cursor;
};

struct DeclarationInfo {
  const EntityInfo *entity;
  Cursor cursor;
  Location location;
  const Cursor *semanticContainer, *lexicalContainer;
  int isRedeclaration, isDefinition;
};

struct BaseInfo {
  const EntityInfo *entity;
  Cursor cursor;
};

struct ClassInfo {
  const DeclarationInfo *declaration;
  const BaseInfo *const *bases;
  unsigned count;
};

struct ReferenceInfo {
  int kind;
  Cursor cursor;
  Location location;
  const EntityInfo *entity, *parent;
  const Cursor *container;
  int role;
};

struct InclusionInfo {
  Location location;
  const char *spelling;
  void *file;
  int isImport, isAngled;
};

struct IndexerCallbacks {
  void *abortQuery, *diagnostic, *enteredMainFile;
  void *(*inclusion)(void *client, const InclusionInfo *);
  void *importedAst, *started;
  void (*declaration)(void *client, const DeclarationInfo *);
  void (*reference)(void *client, const ReferenceInfo *);
};

enum Visit { VisitBreak, VisitContinue, VisitRecurse };
using CursorVisitor = Visit (*)(Cursor child, Cursor parent, void *client);
using MemberVisitor = Visit (*)(Cursor member, void *client);

// The functions that this module calls itself. `load` fills them in.
inline struct {
  const char *(*getCString)(String);
  void (*disposeString)(String);
  Location (*getCursorLocation)(Cursor);
  void (*getFileLocation)(Location, void **file, unsigned *line, unsigned *column, unsigned *);
  unsigned (*isExpression)(int kind);
  unsigned (*visitChildren)(Cursor, CursorVisitor, void *client);
  int (*indexTranslationUnit)(void *action, void *client, IndexerCallbacks *, unsigned size,
                              unsigned options, void *unit);
  void (*indexLoc_getFileLocation)(Location, void **, void **file, unsigned *line, unsigned *column,
                                   unsigned *);
  const ClassInfo *(*index_getCXXClassDeclInfo)(const DeclarationInfo *);
} clang;
