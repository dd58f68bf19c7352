// For comparison functions: -1, 0 or 1, without the overflow of a subtraction.
#pragma once

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))
