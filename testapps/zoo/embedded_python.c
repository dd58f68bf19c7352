// Runs Python from libpython. It names two of its type objects, so the loader copies those into this program.
#include <Python.h>

int main(int argc, char **argv) {
  return Py_IS_TYPE(&PyCode_Type, &PyType_Type) ? Py_BytesMain(argc, argv) : 1;
}
