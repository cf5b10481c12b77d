/* Fails allocations one at a time, those of libraries too. Before each, the process forks: in the child it fails, and
 * the parent waits for the child's exit code and goes on. So there must be one thread only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `per_path` bounds how many fail of those that one chain of calls makes. */
void injector_start(int per_path);
void injector_stop(void);

/* Call it first. The place where `work` makes its largest allocation is the one whose allocations never fail. */
void injector_spare(void (*work)(void));

bool injector_has_failed(void); /* True in a child. */

/* Changes with every block, mapping and file that is taken and not given back. */
size_t injector_holdings(void);

typedef struct {
    long allocations, failed, mishandled;
} injector_counts;

injector_counts injector_count(void);
