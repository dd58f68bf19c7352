"""Prints the Layout (../layout.h) of the Python that runs this, from its headers and its dis module. Needs cc.

    python3.14 print_row.py > python_3_14.c
"""

import dis
import opcode
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

MINOR = sys.version_info.minor
FRAME = "PyFrameObject" if MINOR == 10 else "_PyInterpreterFrame"
C_FRAME = "CFrame" if MINOR == 10 else "_PyCFrame"


def offsets(struct: str, **members: "str | dict[int, str]") -> dict[str, str]:
    """C expressions by field. A dict gives the member from each minor version on, and "" for none."""
    expressions = {}
    for field, member in members.items():
        if isinstance(member, dict):
            member = next((name for since, name in reversed(member.items()) if since <= MINOR), "")
        if member:
            expressions[field] = f"offsetof({struct}, {member})"
    return expressions


def interpreter_fields() -> dict[str, dict[str, str]]:
    if MINOR >= 13:
        return {"published": offsets("_Py_DebugOffsets", interpreters="runtime_state.interpreters_head",
                                     threads="interpreter_state.threads_head", gc="interpreter_state.gc",
                                     gc_collecting="gc.collecting", gil="interpreter_state.ceval_gil")}
    state = offsets("_PyRuntimeState", interpreters="interpreters.head")
    state |= offsets("PyInterpreterState", threads={10: "tstate_head", 11: "threads.head"}, gc="gc",
                     gil={12: "ceval.gil"})
    collector = offsets("struct _gc_runtime_state", gc_collecting="collecting")
    return {"interpreter": state | collector}


def fields() -> dict[str, dict[str, str]]:
    active = {"status_active": "*(unsigned *)&(PyThreadState){._status.active = 1}._status"} if MINOR >= 12 else {}
    return interpreter_fields() | {
        "": offsets("_PyRuntimeState", gil_holder={10: "gilstate.tstate_current", 12: ""},
                    gil={10: "ceval.gil", 12: ""})
        | offsets("PyTupleObject", tuple_items="ob_item") | offsets("PyFunctionObject", function_code="func_code")
        | offsets("PyTypeObject", type_dict_offset={10: "tp_dictoffset", 11: ""})
        | offsets("PyHeapTypeObject", type_shared_keys={11: "ht_cached_keys"}),
        "lock": offsets("struct _gil_runtime_state", last_holder="last_holder", locked="locked",
                        switches="switch_number"),
        "thread": offsets("PyThreadState", previous="prev", next="next", interpreter="interp",
                          frame={10: "frame", 11: "", 13: "current_frame"}, c_frame={10: "cframe", 13: ""},
                          context="context", status={12: "_status"}, id="id", pthread="thread_id") | active,
        "c_frame": offsets(C_FRAME, previous={10: "previous", 12: ""}, frame={11: "current_frame", 13: ""}),
        "frame": offsets(FRAME, previous={10: "f_back", 11: "previous"}, code={10: "f_code", 13: "f_executable"},
                         last_index={10: "f_lasti", 11: ""}, instruction={11: "prev_instr", 13: "instr_ptr"},
                         owner={12: "owner"},
                         locals={10: "f_localsplus", 11: "localsplus"}),
        "code": offsets("PyCodeObject", file="co_filename", name="co_name", qualified_name={11: "co_qualname"},
                        flags="co_flags", first_line="co_firstlineno", line_table="co_linetable",
                        exception_table={11: "co_exceptiontable"}, constants="co_consts", names="co_names",
                        local_names={10: "co_varnames", 11: "co_localsplusnames"}, stack_size="co_stacksize",
                        local_count={10: "co_nlocals", 11: "co_nlocalsplus"}, cell_names={10: "co_cellvars", 11: ""},
                        free_names={10: "co_freevars", 11: ""}, bytecode_object={10: "co_code", 11: ""},
                        size={10: "co_zombieframe", 11: "co_code_adaptive"}),
        "string": {"ascii_data": "sizeof(PyASCIIObject)", "compact_data": "sizeof(PyCompactUnicodeObject)"},
    }


def evaluate(expressions: list[str]) -> list[str]:
    include = Path(sysconfig.get_path("include"))
    headers = ["Python.h", "frameobject.h", "internal/pycore_runtime.h", "internal/pycore_interp.h",
               "internal/pycore_frame.h", "internal/pycore_interpframe_structs.h"]
    source = "#define Py_BUILD_CORE\n#include <stddef.h>\n"
    source += "".join(f"#include <{header}>\n" for header in headers if (include / header).exists())
    source += "int main(void) {" + "".join(f'printf("%zu ", (size_t)({each}));' for each in expressions) + "}"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-w", f"-I{include}", "-xc", "-", "-o", f"{folder}/print"], input=source, text=True,
                       check=True)
        return subprocess.check_output([f"{folder}/print"], text=True).split()


FLOWS = {
    "PREFIX": "EXTENDED_ARG",
    "UNPACK": "UNPACK_EX",
    "END": "RETURN_VALUE RETURN_CONST RAISE_VARARGS RERAISE",
    "CALL": "CALL CALL_KW CALL_METHOD CALL_FUNCTION CALL_FUNCTION_KW CALL_FUNCTION_EX",
    "PRECALL": "PRECALL",
    "WITH": "SETUP_WITH BEFORE_WITH",
    "JUMP": "JUMP_FORWARD JUMP_ABSOLUTE JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT",
    "NEXT": "END_ASYNC_FOR",  # its argument only looks like a jump
    "UNKNOWN": "ENTER_EXECUTOR",
}
# Where dis counts from a stack that is not empty, or a formula fits only the arguments that occur.
EFFECTS = {"GEN_START": (0, 0, 0, 0), "RETURN_GENERATOR": (1, 0, 0, 0), "BUILD_SLICE": (1, -1, 0, 0)}


def effect_formula(code: int) -> tuple[int, int, int, int]:
    effects = [dis.stack_effect(code, argument if code >= dis.HAVE_ARGUMENT else None, jump=False)
               for argument in range(16)]
    steps = {bit: effects[bit] - effects[0] for bit in (1, 2, 4, 8) if effects[bit] != effects[0]}
    if effects == [effects[0] + steps.get(1, 0) * argument for argument in range(16)]:
        return effects[0], steps.get(1, 0), 0, 0
    step, flags = max(steps.values()), sum(steps)
    assert effects == [effects[0] + step * bin(argument & flags).count("1") for argument in range(16)], code
    return effects[0], 0, step, flags


def instruction(name: str) -> str:
    code = dis.opmap[name]
    jumps = code in dis.hasjrel + dis.hasjabs and name not in FLOWS["NEXT"].split()
    flow = next((flow for flow, names in FLOWS.items() if name in names.split()), "BRANCH" if jumps else "NEXT")
    if flow == "UNKNOWN" or name.startswith("INSTRUMENTED"):
        return "{0}"
    caches = getattr(opcode, "_inline_cache_entries", {})
    cache_count = caches.get(name, 0) if isinstance(caches, dict) else caches[code]
    direction = 0 if not jumps or code in dis.hasjabs else -1 if "BACKWARD" in name else 1
    jump_effect = dis.stack_effect(code, 0, jump=True) if jumps else 0
    numbers = (cache_count, direction, jump_effect, *(EFFECTS.get(name) or effect_formula(code)))
    return f"{{FLOW_{flow}, {', '.join(map(str, numbers))}}}"


def instructions_by_opcode() -> list[str]:
    found = ["{0}"] * 256
    for name, code in getattr(dis, "_all_opmap", dis.opmap).items():
        if code < 256:
            found[code] = instruction(getattr(dis, "deoptmap", {}).get(name, name))
    return found


def print_wrapped(text: str, indent: int) -> None:
    """Breaks lines at spaces, but not at tildes, which are printed as spaces."""
    print(textwrap.fill(text, 120, initial_indent=" " * 4, subsequent_indent=" " * indent).replace("~", " "))


def main() -> None:
    by_opcode = instructions_by_opcode()
    distinct = sorted(set(by_opcode))
    print(f"// CPython 3.{MINOR}, as print_row.py prints it.\n// clang-format off")
    print('#include "stacks/cpython/layout.h"\n\nstatic const Instruction instructions[] = {')
    print_wrapped(" ".join(each.replace(" ", "~") + "," for each in distinct), 4)
    print(f"}};\n\nconst Layout python_3_{MINOR} = {{\n    .minor = {MINOR},")
    groups = {group: members for group, members in fields().items() if members}
    values = iter(evaluate([expression for members in groups.values() for expression in members.values()]))
    for group, members in groups.items():
        text = ", ".join(f".{field}~=~{next(values)}" for field in members)
        print_wrapped(f".{group} = {{{text}}}," if group else f"{text},", 8)
    print("    .instructions = instructions,")
    print_wrapped(f".instruction_of = {{{', '.join(str(distinct.index(each)) for each in by_opcode)}}},", 8)
    print("};")


if __name__ == "__main__":
    main()
