/* The link that tests use unless they say otherwise: 400 Gb/s, and packets of 4,096 + 64 bytes. */
#pragma once

#define LINE_BPS 50e9
#define WIRE_FACTOR ((4096.0 + 64) / 4096)
