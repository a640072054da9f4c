// Runs libclang's indexer, and passes what it reports to the callbacks of ../callbacks.py.
#pragma once

#include "positions.h"

class Indexer {
public:
  PyObject *entityClass, *onInclusion, *onDeclaration, *onReference;

  PyObject *run(void *action, void *unit, unsigned options) {
    IndexerCallbacks callbacks = {};
    callbacks.inclusion = [](void *self, const InclusionInfo *info) -> void * {
      dispatch<InclusionInfo>(self, info);
      return nullptr;
    };
    callbacks.declaration = dispatch<DeclarationInfo>;
    callbacks.reference = dispatch<ReferenceInfo>;
    if (entities)
      clang.indexTranslationUnit(action, this, &callbacks, sizeof callbacks, options, unit);
    return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
  }

private:
  Owned entities{PyDict_New()}; // By AST node.

  // An exception cannot pass through libclang, so the rest of the run is ignored.
  template <class Info> static void dispatch(void *self, const Info *info) {
    if (!PyErr_Occurred())
      static_cast<Indexer *>(self)->report(*info);
  }

  template <class... Arguments>
  static PyObject *call(PyObject *function, const Arguments &...each) {
    Owned arguments(toTuple(each...));
    return arguments ? PyObject_Call(function, arguments, nullptr) : nullptr;
  }

  void report(const InclusionInfo &info) {
    Owned position(indexPosition(info.location));
    Py_XDECREF(call(onInclusion, position, info.spelling, info.isAngled, info.file));
  }

  void report(const DeclarationInfo &info) {
    Owned position(indexPosition(info.location)), baseList(bases(info));
    Py_XDECREF(call(onDeclaration, position, entity(info.entity), info.cursor,
                    *info.semanticContainer, info.isDefinition, baseList));
  }

  void report(const ReferenceInfo &info) {
    Owned position(indexPosition(info.location));
    Py_XDECREF(call(onReference, position, entity(info.entity), info.cursor, entity(info.parent),
                    info.role));
  }

  // A borrowed reference to the `Entity`, or to None if there is none.
  PyObject *entity(const EntityInfo *info) {
    if (!info)
      return Py_None;
    Owned node(toPython(info->cursor.node));
    PyObject *known = node ? PyDict_GetItemWithError(entities, node) : nullptr;
    if (known || PyErr_Occurred())
      return known;
    Owned made(
        call(entityClass, info->kind, info->templateKind, info->name, info->usr, info->cursor));
    return made && !PyDict_SetItem(entities, node, made) ? static_cast<PyObject *>(made) : nullptr;
  }

  PyObject *bases(const DeclarationInfo &info) {
    const ClassInfo *record = clang.index_getCXXClassDeclInfo(&info);
    Owned found(PyList_New(0));
    for (unsigned n = 0; found && record && n < record->count; ++n) {
      Owned base(toTuple(entity(record->bases[n]->entity), record->bases[n]->cursor));
      if (!base || PyList_Append(found, base))
        break;
    }
    return found.result();
  }
};

inline PyObject *runIndexer(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  void *action, *unit;
  unsigned options;
  Indexer indexer;
  if (!readArguments(arguments, count, action, unit, options, indexer.entityClass,
                     indexer.onInclusion, indexer.onDeclaration, indexer.onReference))
    return nullptr;
  return indexer.run(action, unit, options);
}
