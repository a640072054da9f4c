// The compiled binding to libclang. It has the same functions and classes as ../ctypes_binding.py,
// which documents them. It only moves data: what to index is decided in Python.
//
// It uses Python's stable ABI and no C++ library, so one build serves every supported Python.
#include "functions.h"
#include "indexer.h"
#include "positions.h"
#include "visitors.h"

namespace {

// load(address_of)
PyObject *load(PyObject *, PyObject *addressOf) {
  auto find = [&](const char *name, auto &function) {
    Owned address(PyObject_CallFunction(addressOf, "s", name));
    return address && fromPython(address, function);
  };
#define FIND(name) find(#name, clang.name)
  bool isLoaded = FIND(getCString) && FIND(disposeString) && FIND(getCursorLocation) &&
                  FIND(getFileLocation) && FIND(isExpression) && FIND(visitChildren) &&
                  FIND(indexTranslationUnit) && FIND(indexLoc_getFileLocation) &&
                  FIND(index_getCXXClassDeclInfo);
#undef FIND
  return isLoaded ? Py_NewRef(Py_None) : nullptr;
}

} // namespace

PyMODINIT_FUNC PyInit_compiled_binding() {
  static PyMethodDef functions[] = {
      {"load", load, METH_O},
      define("bind", bind),
      define("position", position),
      define("cursor_position", cursorPosition),
      define("children", children),
      define("descendants", descendants),
      define("parents_of_expressions", parentsOfExpressions),
      define("members", members),
      define("run_indexer", runIndexer),
      {},
  };
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "compiled_binding", nullptr, -1,
                                   functions};
  Owned module(PyModule_Create(&definition));
  return module && addClasses(module) ? module.result() : nullptr;
}
