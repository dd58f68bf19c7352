#include "stacks/cpython/layout.h"

#include <glib.h>

extern const Layout python_3_10, python_3_11, python_3_12, python_3_13, python_3_14;
static const Layout *const layouts[] = {&python_3_10, &python_3_11, &python_3_12, &python_3_13, &python_3_14};

const Layout *layout_for(unsigned minor) {
  for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
    if (layouts[i]->minor == minor)
      return layouts[i];
  return NULL;
}
