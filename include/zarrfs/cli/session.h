/* A tree whose root is open, with its metadata read: what every command but stats starts from. */
#pragma once

#include "zarrfs/cli/options.h"

/* Starts as zeros, and must not move once it is open. */
typedef struct {
	ZfStats stats;
	ZfServices services;
	ZfTree *tree;
	GPtrArray *faults; /* of a catalogue's sections, a message each */
} ZfSession;

/* Starts threads. The session must be cleared even after a failure. Borrows the options. */
bool zf_session_open(ZfSession *session, const ZfOptions *options, GError **error);
void zf_session_clear(ZfSession *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfSession, zf_session_clear)
