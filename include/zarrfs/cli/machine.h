/* What the machine, or the batch job, has to give. */
#pragma once

#include <stdint.h>

/* A quarter of RAM or of the cgroup's limit, at most 4 GiB. */
uint64_t zf_default_memory(void);
