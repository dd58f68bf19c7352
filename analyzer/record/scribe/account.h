// The naming thread's side of one watched program: its record, its threads' journals and its observers.
#pragma once

#include "record/observer.h"
#include "record/sighting.h"

typedef struct Account Account;

// For the watching thread. After account_close it must not use the account.
Account *account_open(Target *target, Tracer *tracer, SharedProcess *shared, const char *name); // takes `shared`
void account_post_memory(Account *account, void *memory, size_t size);
void account_post_look(Account *account);
void account_close(Account *account, uint64_t end_ns);

// For either thread.
const char *account_name(const Account *account);
const RuntimeReader *account_runtime(const Account *account); // NULL for a native program

// For the naming thread.
Observed *account_observed(Account *account);
GPtrArray *account_journals(Account *account);
void account_take_submitter(Account *account, uint64_t tag, const Stack *stack);
// Says so if the runtime's frames cannot be read.
void account_check_runtime(Account *account);
// A loop of the program's own has been reported, and has or has not ever waited.
void accounts_note_loop(bool has_waited);

// Lets the observers look if they are due. Returns when they next are.
uint64_t accounts_look(uint64_t now_ns);
void accounts_flush(uint64_t now_ns, bool is_for_reader);
// The run is over.
void accounts_conclude(void);
