// secrets.h: finds what looks like a password, token or key in a command line. In doubt it masks.
#pragma once

// The shell command line with *** for each secret, also in the scripts that it quotes. The caller frees it.
char *secrets_mask(const char *line);
