/* Runs one list of cmocka tests on the device that the command line names. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <cullkit/cullkit.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka needs the headers above first. */
#include <cmocka.h>

#define TEST(name) static void name(void** state __attribute__((unused)))
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define assert_ok(call) assert_status(call, CULL_OK, "")
/* Also checks that a failure's message holds the words. */
#define assert_status(call, status, words) expect_status(call, status, words, __FILE__, __LINE__)
void expect_status(cull_status got, cull_status expected, const char* words, const char* file,
                   int line);

/* Spoils one field for one run, which must fail. `check` then sees that nothing was written. */
#define assert_refused_with(field, value, run, status, words, check) \
  do {                                                               \
    const __typeof__(field) good = (field);                          \
    (field) = (value);                                               \
    const cull_status got = (run);                                   \
    (field) = good;                                                  \
    assert_status(got, status, words);                               \
    check();                                                         \
  } while (0)

extern cull_context* context;
extern DLDevice device;
extern void* stream;

/* Takes "cpu" or "cuda", and optionally a pattern of test names. Exits as skipped if the
 * device is missing; with CULLKIT_REQUIRE_GPU=1 a missing GPU is a failure. */
void open_device(int argc, char** argv);
int close_device(void** state);

/* Between these two calls, the three variables above are a CPU's, to compare a GPU's results with.
 * Free a tensor on the device that made it. */
void switch_to_cpu(void);
void switch_back(void);

__attribute__((noreturn)) void exit_skipped(const char* reason);

/* Zeroed, never NULL. */
void* allocate(size_t count, size_t size);

#endif
