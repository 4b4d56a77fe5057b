#pragma once

#include <stdint.h>

/* Tells how far a long call has come. Runs on its thread, several times a second and at the end. */
typedef void ZfProgress(uint64_t done, uint64_t total, void *context);
