# tests/test_native_stacks.py builds testapps/native/ itself, in many ways, and skips by name those that it cannot.
TEST_DEBS += g++
CI_DEBS += clang dwz lld rustc
