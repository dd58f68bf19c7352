// Whose code a native frame is.
#pragma once

#include "recording/stack.h"

// node::Start. Whatever exports it is Node, under any name, as in a single executable application.
#define NODE_ENTRY_SYMBOL "_ZN4node5StartEiPPc"

// `program` is the path of the process's executable, or NULL.
Origin origin_of_module(const char *path, const char *program);

// Code that was compiled into a module can be another's: a crate, a template of the standard library. Either text may
// be NULL.
Origin origin_of_code(Origin module, const char *function, const char *file);

// The origin of a recorded frame's module, which its function may hide: std::function's code holds the user's lambda.
Origin origin_of_recorded_module(const Frame *frame);
