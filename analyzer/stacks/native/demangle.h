// From a linker's symbol to the name in the source.
#pragma once

// Demangles C++ and Rust, and leaves out parameters, hashes, versions and the marks of a compiler's clones.
char *demangle(const char *symbol);
