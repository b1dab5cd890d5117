#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cityrp.h"

#define CHECK(holds) check(holds, #holds, __FILE__, __LINE__)
#define IS(status, call) CHECK((call) == (status))
#define OK(call) IS(CITYRP_OK, call)

static void check(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s\nthe last error: %s\n", file, line, what, cityrp_error_message());
    exit(1);
}
