/* What the machine, or the batch job, has to give. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* RAM, or the control group's limit. */
uint64_t zf_usable_memory(void);

/* Those that the process may run on, or as many as its control group's quota comes to. */
unsigned zf_usable_cores(void);

/* The limit of the user or the control group, which other processes count against too. */
uint64_t zf_usable_threads(void);

/* Of this process; 0 if /proc does not tell. */
uint64_t zf_resident_bytes(void);

/* The login name, or else the number. */
char *zf_user_name(uid_t user);
