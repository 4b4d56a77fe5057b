/* On whose behalf something is read. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct {
	uint64_t id;   /* whose reads make one pattern; or ZF_NO_READER */
	uint64_t file; /* one opening of a file, which gets its fair share of the link */
	uid_t user;
} ZfReader;
