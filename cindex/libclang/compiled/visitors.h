// Lists cursors without a call into Python for each. ../ctypes_binding.py documents the functions.
#pragma once

#include "values.h"

// Calls `visit(child, parent)` for the cursors below `root`, until it returns VisitBreak.
template <class Function> void visitChildren(Cursor root, Function visit) {
  CursorVisitor call = [](Cursor child, Cursor parent, void *function) {
    return (*static_cast<Function *>(function))(child, parent);
  };
  clang.visitChildren(root, call, &visit);
}

// Appends a cursor to a list, and returns `next` unless that fails.
inline Visit append(PyObject *list, Cursor cursor, Visit next) {
  Owned item(toPython(cursor));
  return item && !PyList_Append(list, item) ? next : VisitBreak;
}

inline PyObject *children(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  Cursor root;
  Owned found(PyList_New(0));
  if (found && readArguments(arguments, count, root))
    visitChildren(root, [&](Cursor child, Cursor) { return append(found, child, VisitContinue); });
  return found.result();
}

inline PyObject *descendants(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  Cursor root;
  PyObject *kinds, *notEntered;
  Owned found(PyList_New(0));
  if (found && readArguments(arguments, count, root, kinds, notEntered))
    visitChildren(root, [&](Cursor child, Cursor) {
      Owned kind(toPython(child.kind));
      int isWanted = kind ? PySequence_Contains(kinds, kind) : -1;
      if (isWanted <= 0)
        return isWanted ? VisitBreak : VisitRecurse;
      int isClosed = PySequence_Contains(notEntered, kind);
      return isClosed < 0 ? VisitBreak
                          : append(found, child, isClosed ? VisitContinue : VisitRecurse);
    });
  return found.result();
}

inline PyObject *parentsOfExpressions(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  Cursor root;
  Owned parents(PyDict_New());
  if (parents && readArguments(arguments, count, root))
    visitChildren(root, [&](Cursor child, Cursor parent) {
      if (!clang.isExpression(child.kind))
        return VisitRecurse;
      Owned key(toPython(child.detail)), value(toPython(parent));
      return key && value && !PyDict_SetItem(parents, key, value) ? VisitRecurse : VisitBreak;
    });
  return parents.result();
}

inline PyObject *members(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  unsigned (*visitMembers)(Type, MemberVisitor, void *);
  Type record;
  MemberVisitor add = [](Cursor member, void *list) {
    return append(static_cast<PyObject *>(list), member, VisitContinue);
  };
  Owned found(PyList_New(0));
  if (found && readArguments(arguments, count, visitMembers, record))
    visitMembers(record, add, static_cast<PyObject *>(found));
  return found.result();
}
